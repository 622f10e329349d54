// The two lanes ran one after the other. This replays them on one clock.
import { bar, button, duration, fill, make, percent } from "./dom.js";

const LONGEST_REPLAY = 6000; // ms

/** @param {string} title */
function lane(title) {
  const clock = make("span", { className: "verdict number" });
  const progress = make("div");
  const output = make("pre", { className: "code", tabIndex: 0 });
  const head = make("div", { className: "line" }, make("h3", {}, title), clock);
  return {
    element: make("article", { className: "card lane" }, head, progress, output),
    /** @type {(ms: number, whole: number, text: string) => void} */
    show(ms, whole, text) {
      clock.textContent = duration(ms);
      fill(progress, bar(ms / whole));
      if (output.textContent === text) return;
      output.textContent = text;
      output.scrollTop = output.scrollHeight;
    },
  };
}

/** @param {any[]} fields */
function drawFields(fields) {
  const heads = ["Field", "Read", "Generated", "Same"].map((name) => make("th", {}, name));
  const rows = fields.map(({ name, read, generated, agrees }) => {
    const cells = [name, read, generated ?? "–", agrees === null ? "–" : agrees ? "yes" : "no"];
    return make(
      "tr",
      { className: agrees === false ? "differs" : "" },
      cells.map((cell) => make("td", {}, make("bdi", {}, cell))),
    );
  });
  return make("table", {}, make("thead", {}, make("tr", {}, heads)), make("tbody", {}, rows));
}

/** @param {any} comparison */
function drawOutcome({ ratio, agreement, generated }) {
  if (!generated.valid) {
    return make("p", { className: "notice" }, `The generated JSON is invalid, so there is no ratio: ${generated.error}`);
  }
  const speed = ratio >= 1 ? `${ratio.toFixed(1)}× as fast` : `${(1 / ratio).toFixed(1)}× as slow`;
  const text = `Reading was ${speed}, and ${percent(agreement)} of the fields agree.`;
  return make("p", { className: "banner" }, text);
}

/** @param {any} comparison */
export function drawRace(comparison) {
  const { read_ms, generated, fields } = comparison;
  const whole = Math.max(read_ms, generated.ms);
  const pace = Math.max(1, whole / LONGEST_REPLAY);
  const reading = lane("Read from the logits");
  const writing = lane(`Generated, ${generated.output_tokens} tokens`);
  const read = fields.map((/** @type {any} */ field) => `${field.name}: ${field.read}`).join("\n");

  let frame = 0;
  /** @param {number} start */
  function play(start) {
    cancelAnimationFrame(frame);
    const now = Math.min(whole, (performance.now() - start) * pace);
    /** @type {{ ms: number, text: string }[]} */
    const pieces = generated.pieces;
    const written = pieces.filter(({ ms }) => ms <= now).map(({ text }) => text);
    reading.show(Math.min(now, read_ms), whole, now >= read_ms ? read : "");
    writing.show(Math.min(now, generated.ms), whole, written.join(""));
    if (now < whole) frame = requestAnimationFrame(() => play(start));
  }
  play(matchMedia("(prefers-reduced-motion: reduce)").matches ? -Infinity : performance.now());

  const note =
    "The same model, one lane after the other. Reading reuses no earlier request's tokens." +
    (pace > 1 ? ` Replayed at ${pace.toFixed(1)}× speed.` : "");
  return [
    drawOutcome(comparison),
    make("div", { className: "lanes" }, reading.element, writing.element),
    make("div", { className: "line" }, [
      button("Replay", () => play(performance.now())),
      make("span", { className: "hint" }, note),
    ]),
    drawFields(fields),
  ];
}
