// A request while it is being edited. Unlike its JSON it can hold blank and repeated names, and it
// keeps whatever members the form does not show.

/**
 * @typedef {"noul" | "choice" | "score" | "independent"} Type
 * @typedef {{ name: string, description: any }} Option
 * @typedef {{ id: string, type: Type, instructions: any, options: Option[], rest: object }} Question
 * @typedef {{ state: any, questions: Question[], rest: object }} Draft
 */

/** @type {Record<Type, string>} */
export const TYPE_NAMES = {
  noul: "Yes or no",
  choice: "One of",
  score: "Scale",
  independent: "Any of",
};

/**
 * A number too long for a double, such as an order's id, keeps its digits.
 * @param {string} text
 */
export function parse(text) {
  const { rawJSON } = /** @type {any} */ (JSON);
  /** @type {(key: string, value: any, context?: { source: string }) => any} */
  const revive = (_, value, context) =>
    typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER && context
      ? rawJSON(context.source)
      : value;
  return JSON.parse(text, revive);
}

/** @param {any} value */
function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/**
 * @param {any} body
 * @returns {Draft}
 */
export function fromBody(body) {
  if (!isObject(body) || !isObject(body.questions)) {
    throw new Error("The request must be an object, with an object of questions.");
  }
  const { state = "", questions, ...rest } = body;
  return { state, rest, questions: Object.entries(questions).map(readQuestion) };
}

/**
 * @param {[string, any]} entry
 * @returns {Question}
 */
function readQuestion([id, question]) {
  const { type, instructions = "", criteria, ...rest } = question ?? {};
  if (!Object.hasOwn(TYPE_NAMES, type)) {
    throw new Error(`${id}: type must be one of ${Object.keys(TYPE_NAMES).join(", ")}.`);
  }
  if (criteria != null && !(type === "score" ? Array.isArray(criteria) : isObject(criteria))) {
    throw new Error(`${id}: criteria must be an ${type === "score" ? "array" : "object"}.`);
  }
  const options = Object.entries(criteria ?? {}).map(([name, description]) => ({
    name: type === "score" ? "" : name,
    description: description ?? "",
  }));
  return { id, type, instructions, options, rest };
}

/** @param {Draft} draft */
export function toBody({ state, questions, rest }) {
  return { state, questions: Object.fromEntries(questions.map(writeQuestion)), ...rest };
}

/** @param {Question} question */
function writeQuestion({ id, type, instructions, options, rest }) {
  const criteria =
    type === "score"
      ? options.map((level) => level.description)
      : Object.fromEntries(options.map((option) => [option.name, option.description || null]));
  const plain = type === "noul" && options.length === 0;
  return [id, { type, instructions, ...(plain ? {} : { criteria }), ...rest }];
}

/**
 * What would be lost on the way to JSON, if anything.
 * @param {Draft} draft
 * @param {Question} question
 */
export function problemOf(draft, question) {
  if (draft.questions.find((other) => other.id === question.id) !== question) {
    return `Another question has the id "${question.id}".`;
  }
  const names = question.type === "score" ? [] : question.options.map((option) => option.name);
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (twice === undefined) return "";
  return twice === "" ? "Give each option a name." : `Two options are named "${twice}".`;
}

/**
 * Text, an object or an array, as a text box shows it.
 * @param {any} content
 * @param {number} [indent]
 */
export function shown(content, indent) {
  return typeof content === "string" ? content : JSON.stringify(content, null, indent);
}

/**
 * The inverse. Content that began as text stays text, whatever it comes to look like.
 * @param {any} original
 * @param {string} text
 */
export function typed(original, text) {
  try {
    return typeof original !== "string" && /^\s*[[{]/.test(text) ? parse(text) : text;
  } catch {
    return text;
  }
}
