// The prompts of a dry run, as the tree that the engine makes of them.
import { figures, make } from "./dom.js";

/** @typedef {{ question: string, prompt: string, tokens: number[] }} Read */

/**
 * @param {ArrayLike<unknown>} a
 * @param {ArrayLike<unknown>} b
 */
function commonLength(a, b) {
  let length = 0;
  while (length < a.length && a[length] === b[length]) ++length;
  return length;
}

/**
 * A question's first read, and how much of it an earlier question has already paid for.
 * @param {Read} read
 * @param {Read[]} earlier
 */
function drawRead({ question, prompt, tokens }, earlier) {
  const lengths = earlier.map((other) => commonLength(tokens, other.tokens));
  const shared = Math.max(0, ...lengths);
  let split = shared > 0 ? commonLength(prompt, earlier[lengths.indexOf(shared)].prompt) : 0;
  if (/[\uD800-\uDBFF]/.test(prompt[split - 1] ?? "")) --split; // half a character
  const text = make("pre", { className: "code", tabIndex: 0 }, [
    make("span", { className: "shared" }, prompt.slice(0, split)),
    make("mark", {}, prompt.slice(split)),
  ]);
  const counts = `${shared} tokens shared with earlier questions, ${tokens.length - shared} its own`;
  const summary = make("summary", {}, [
    make("bdi", {}, question),
    make("span", { className: "hint" }, ` ${counts}`),
  ]);
  const details = make("details", { className: "card" }, summary, text);
  details.ontoggle = () => (text.scrollTop = text.scrollHeight);
  return details;
}

/**
 * @param {{ reads: Read[], longest_prompt: number, max_context: number }} dry
 * @param {{ computed_tokens: number, cached_tokens: number }} run the real one's diagnostics
 */
export function drawPrompts({ reads, longest_prompt, max_context }, run) {
  const firsts = reads.filter((read, i) => read.question !== reads[i - 1]?.question);
  const shared = Math.min(...firsts.map((read) => commonLength(read.tokens, firsts[0].tokens)));
  const cards = firsts.map((read, i) => drawRead(read, firsts.slice(0, i)));
  return [
    figures([
      ["Shared by all", String(firsts.length > 0 ? shared : 0)],
      ["From the cache", String(run.cached_tokens)],
      ["Computed", String(run.computed_tokens)],
      ["Longest", `${longest_prompt} of ${max_context}`],
    ]),
    make(
      "p",
      { className: "hint" },
      "The model is read where each prompt ends. The first time that a question is asked, it is also " +
        "put to an empty state, which counts as computed.",
    ),
    ...cards,
  ];
}
