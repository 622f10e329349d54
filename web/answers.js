import { bar, duration, figures, make, percent } from "./dom.js";
import { shown } from "./draft.js";

const NEAR_TIE = 0.1; // between the two likeliest outcomes
const MOST_BARS = 8; // until the rest are asked for

/** @typedef {{ label: string, share: number, picked: boolean, near?: boolean }} Outcome */

/**
 * @param {any} answer
 * @returns {Outcome[]}
 */
function outcomesOf(answer) {
  /** @type {Record<string, number>} */
  const shares = answer.probabilities ?? { yes: answer.noul, no: 1 - answer.noul };
  if (answer.type === "independent") {
    return Object.entries(shares).map(([label, share]) => {
      return { label, share, picked: share >= 0.5, near: Math.abs(2 * share - 1) < NEAR_TIE };
    });
  }
  const [top, second = -1] = Object.values(shares).sort((a, b) => b - a);
  const outcomes = Object.entries(shares).map(([name, share]) => ({
    label: answer.legend ? `${name} ${shown(answer.legend[name])}` : name,
    share,
    picked: share === top,
    near: top - second < NEAR_TIE && top - share < NEAR_TIE,
  }));
  return answer.type === "choice" ? outcomes.sort((a, b) => b.share - a.share) : outcomes;
}

/**
 * @param {any} answer
 * @param {Outcome[]} outcomes
 */
function verdictOf(answer, outcomes) {
  if (answer.type === "score") return `${answer.score.toFixed(2)} of ${outcomes.length - 1}`;
  const picked = outcomes.filter((outcome) => outcome.picked).map((outcome) => outcome.label);
  return answer.choice ?? (picked.join(", ") || "none");
}

/** @param {Outcome} outcome */
function drawOutcome({ label, share, picked, near }) {
  return make(
    "li",
    { className: `outcome${picked ? " picked" : ""}${near ? " near" : ""}` },
    make("bdi", {}, label),
    bar(share),
    make("span", { className: "number" }, percent(share)),
  );
}

/**
 * @param {string} id
 * @param {any} answer
 * @param {any} question
 */
function drawAnswer(id, answer, question) {
  const outcomes = outcomesOf(answer);
  const bars = outcomes.map(drawOutcome);
  const more = answer.type === "choice" ? bars.splice(MOST_BARS) : [];
  return make(
    "article",
    { className: "card" },
    make("div", { className: "line" }, [
      make("h3", {}, make("bdi", {}, id)),
      outcomes.some(({ near }) => near) && make("span", { className: "chip warning" }, "near tie"),
      answer.review && make("span", { className: "chip warning" }, "review"),
      make("bdi", { className: "verdict" }, verdictOf(answer, outcomes)),
    ]),
    make("p", { className: "hint", dir: "auto" }, shown(question.instructions ?? "")),
    make("ul", {}, bars),
    more.length > 0 &&
      make("details", {}, make("summary", {}, `${more.length} more`), make("ul", {}, more)),
  );
}

/**
 * @param {any} request
 * @param {any} reply with diagnostics
 */
export function drawAnswers(request, { answers, diagnostics, usage }) {
  const { timing, attachments, questions } = diagnostics;
  const calibrated = Object.values(questions).every((/** @type {any} */ q) => q.calibrated);
  const warnings = attachments.filter((/** @type {any} */ file) => file.warning);
  return [
    figures([
      ["In all", duration(timing.total_ms)],
      ["Preparing", duration(timing.preprocessing_ms)],
      ["Tokens", String(usage.input_tokens)],
      ["Computed", String(diagnostics.computed_tokens)],
    ]),
    ...warnings.map((/** @type {any} */ { name, warning }) =>
      make("p", { className: "notice" }, make("bdi", {}, name), `: ${warning}`),
    ),
    ...Object.entries(answers).map(([id, answer]) => drawAnswer(id, answer, request.questions[id])),
    !calibrated &&
      make("p", { className: "hint" }, "These are not calibrated. A profile, fitted on labelled rows, does that."),
  ];
}
