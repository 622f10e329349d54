// The form's questions. Typing changes the draft in place, and only a change of shape redraws.
import { button, byId, fill, make } from "./dom.js";
import { TYPE_NAMES, problemOf, shown, typed } from "./draft.js";

/**
 * @typedef {import("./draft.js").Draft} Draft
 * @typedef {import("./draft.js").Question} Question
 * @typedef {import("./draft.js").Type} Type
 */

export class Builder {
  /** @type {Map<Question, HTMLElement>} */
  #cards = new Map();
  #draft;
  #changed;

  /**
   * @param {Draft} draft
   * @param {() => void} changed
   */
  constructor(draft, changed) {
    this.#draft = draft;
    this.#changed = changed;
    const adders = Object.entries(TYPE_NAMES).map(([type, name]) =>
      button(`+ ${name}`, () => this.#add(/** @type {Type} */ (type)), `Add a question: ${name}`),
    );
    fill(byId("add"), adders);
    this.#draw();
  }

  /** Shows what stands in the way of sending the draft, and returns whether nothing does. */
  check() {
    const problems = this.#draft.questions.map((question) => problemOf(this.#draft, question));
    this.#draft.questions.forEach((question, i) => this.#complain(question, problems[i]));
    return !problems.some(Boolean);
  }

  /**
   * Shows the engine's complaint on a question's card, and returns whether there is such a card.
   * @param {string} id
   * @param {string} message
   */
  blame(id, message) {
    const question = this.#draft.questions.find((each) => each.id === id);
    if (!question) return false;
    this.#complain(question, message);
    this.#cards.get(question)?.scrollIntoView({ block: "nearest" });
    return true;
  }

  /**
   * @param {Question} question
   * @param {string} message
   */
  #complain(question, message) {
    const place = this.#cards.get(question)?.querySelector(".error");
    if (place && place.textContent !== message) place.textContent = message;
  }

  #draw() {
    this.#cards = new Map(this.#draft.questions.map((each) => [each, this.#card(each)]));
    fill(byId("questions"), [...this.#cards.values()]);
  }

  /**
   * Redraws, and keeps the keyboard's place: on the last match of `selector` in a question's card.
   * @param {Question | undefined} question
   * @param {string} selector
   */
  #reshape(question, selector) {
    this.#draw();
    this.#changed();
    const matches = question && this.#cards.get(question)?.querySelectorAll(selector);
    /** @type {HTMLElement} */ ([...(matches ?? [])].at(-1) ?? byId("add").firstChild).focus();
  }

  /** @param {Type} type */
  #add(type) {
    const { questions } = this.#draft;
    let number = questions.length + 1;
    while (questions.some(({ id }) => id === `q${number}`)) ++number;
    const question = { id: `q${number}`, type, instructions: "", options: [], rest: {} };
    retype(question, type);
    questions.push(question);
    this.#reshape(question, ".instructions");
  }

  /**
   * @param {Record<string, any>} owner
   * @param {string} key
   * @param {string} label
   */
  #input(owner, key, label) {
    const original = owner[key];
    const value = shown(original);
    // An input would drop the line breaks.
    const box = make(key === "instructions" || value.includes("\n") ? "textarea" : "input", {
      className: key,
      value,
      rows: 1,
      dir: "auto",
      placeholder: label,
      "aria-label": label,
    });
    box.oninput = () => {
      owner[key] = typed(original, box.value);
      this.#changed();
    };
    return box;
  }

  /** @param {Question} question */
  #card(question) {
    const { questions } = this.#draft;
    const types = Object.entries(TYPE_NAMES).map(([value, name]) => make("option", { value }, name));
    const type = make("select", { value: question.type, "aria-label": "Type" }, types);
    type.onchange = () => {
      retype(question, /** @type {Type} */ (type.value));
      this.#reshape(question, "select");
    };
    const remove = () => {
      const index = questions.indexOf(question);
      questions.splice(index, 1);
      this.#reshape(questions[index], ".id");
    };
    return make(
      "div",
      { className: "card", role: "group", "aria-label": `Question ${question.id}` },
      make("div", { className: "line" }, [
        this.#input(question, "id", "Id"),
        type,
        button("×", remove, "Remove this question"),
      ]),
      this.#input(question, "instructions", "Question"),
      question.options.map((_, index) => this.#option(question, index)),
      question.type !== "noul" && this.#adder(question),
      make("p", { className: "error", role: "alert" }),
    );
  }

  /**
   * @param {Question} question
   * @param {number} index
   */
  #option(question, index) {
    const option = question.options[index];
    const level = question.type === "score";
    const remove = () => {
      question.options.splice(index, 1);
      this.#reshape(question, ".instructions, .description");
    };
    return make("div", { className: "line option" }, [
      level || question.type === "noul"
        ? make("span", { className: "hint" }, level ? String(index) : option.name)
        : this.#input(option, "name", "Name"),
      this.#input(option, "description", level ? "Level" : "Meaning"),
      button("×", remove, `Remove this ${level ? "level" : "option"}`),
    ]);
  }

  /** @param {Question} question */
  #adder(question) {
    const level = question.type === "score";
    return button(level ? "+ Level" : "+ Option", () => {
      question.options.push({ name: "", description: "" });
      this.#reshape(question, level ? ".description" : ".name");
    });
  }
}

/** @type {WeakMap<Question, Question["options"]>} */
const setAside = new WeakMap();

/**
 * Arrow keys step through the types, so passing by "yes or no" must not cost the options.
 * @param {Question} question
 * @param {Type} type
 */
function retype(question, type) {
  if (question.type !== "noul") setAside.set(question, question.options);
  const kept = setAside.get(question) ?? [];
  const options = kept.length > 0 ? kept : ["low", "high"].map((name) => ({ name, description: "" }));
  for (const option of options) {
    if (type === "score") option.description ||= option.name;
    else option.name ||= shown(option.description);
  }
  Object.assign(question, { type, options: type === "noul" ? [] : options });
}
