// Keeps the form, the JSON and the results in step, and runs the request.
import { drawAnswers } from "./answers.js";
import { Attachments } from "./attachments.js";
import { connect } from "./backend.js";
import { Builder } from "./builder.js";
import { button, byId, fill, make } from "./dom.js";
import { fromBody, parse, shown, toBody, typed } from "./draft.js";
import { PRESETS } from "./presets.js";
import { drawPrompts } from "./prompt.js";
import { drawRace } from "./race.js";
import { drawCopyable, drawSnippets } from "./snippets.js";
import { setUpTabs, showTab } from "./tabs.js";

/** @type {import("./backend.js").Backend | undefined} */
let backend;
/** @type {import("./draft.js").Draft} */
let draft;
/** @type {Builder} */
let builder;
/** @type {AbortController | undefined} */
let running;
let edits = 0;
const attachments = new Attachments(changed);

/** @returns {Record<string, any>} */
function requestBody() {
  /** @type {Record<string, any>} */
  const body = toBody(draft);
  if (attachments.files.length > 0) body.files = [body.files ?? [], attachments.files].flat();
  return body;
}

function changed() {
  ++edits;
  builder.check();
  for (const id of ["error", "state-error"]) byId(id).textContent = "";
  byId("stale").hidden = byId("answers").querySelector(".figures") === null;
  if (!byId("code").hidden) showCode();
}

function formChanged() {
  byId("json").value = JSON.stringify(toBody(draft), null, 2);
  byId("json-error").textContent = "";
  changed();
}

/** @param {any} body */
function showInForm(body) {
  draft = fromBody(body);
  builder = new Builder(draft, formChanged);
  const { state } = draft;
  byId("state").value = shown(state, 2);
  byId("state").oninput = () => {
    draft.state = typed(state, byId("state").value);
    formChanged();
  };
}

function jsonChanged() {
  try {
    showInForm(parse(byId("json").value));
    byId("json-error").textContent = "";
    changed();
  } catch (error) {
    byId("json-error").textContent = /** @type {Error} */ (error).message;
  }
}

function showCode() {
  const url = `${backend?.url ?? "http://localhost:5000/"}v1/systemone`;
  fill(byId("code"), drawSnippets(url, requestBody(), backend?.keyed ?? false));
}

function clearResults() {
  /** @type {(id: string, text: string) => void} */
  const invite = (id, text) => fill(byId(id), make("p", { className: "empty" }, text));
  for (const id of ["answers", "prompt", "reply"]) invite(id, "Press Decide, or Ctrl+Enter.");
  invite("race", "Race generation has the same model write the answers as JSON, token by token.");
  byId("stale").hidden = true;
}

/** @param {object} body */
function loadPreset(body) {
  running?.abort();
  attachments.clear();
  showInForm(structuredClone(body));
  clearResults();
  formChanged();
}

/** @param {any} refusal the engine's error body */
function showRefusal({ detail, error }) {
  const [, member, id] = (Array.isArray(detail) && detail[0]?.loc) || [];
  const inForm = !byId("form").hidden;
  if (inForm && member === "questions" && builder.blame(id, error.message)) return;
  byId(inForm && ["state", "files"].includes(member) ? "state-error" : "error").textContent = error.message;
}

/** @param {AbortController | undefined} controller */
function setRunning(controller) {
  running = controller;
  // Not `disabled`, which would take the keyboard's focus away.
  for (const id of ["decide", "compare"]) {
    byId(id).setAttribute("aria-disabled", String(!backend || running !== undefined));
  }
  if (!running && document.activeElement === byId("cancel")) byId("decide").focus();
  byId("cancel").hidden = !running;
  byId("results").setAttribute("aria-busy", String(running !== undefined));
}

/**
 * Returns what to tell the user.
 * @param {import("./backend.js").Backend} engine
 * @param {boolean} race
 * @param {AbortSignal} signal
 */
async function answer(engine, race, signal) {
  const body = { ...requestBody(), diagnostics: true };
  const editsBefore = edits;
  const reply = await engine.post(race ? "/api/compare" : "/v1/systemone", body, signal);
  if (reply.status !== 200) {
    showRefusal(reply.body);
    return "Refused.";
  }
  clearResults();
  fill(byId("answers"), drawAnswers(body, reply.body));
  fill(byId("reply"), drawCopyable("reply", JSON.stringify(reply.body, null, 2)));
  if (race) fill(byId("race"), drawRace(reply.body.comparison));
  byId("stale").hidden = edits === editsBefore;
  if (race || !byId("race").hidden) showTab(race ? "race" : "answers");
  byId("results").scrollIntoView({ block: "nearest" });

  const dry = await engine.post("/v1/systemone/dry-run", body, signal);
  fill(
    byId("prompt"),
    dry.status === 200
      ? drawPrompts(dry.body, reply.body.diagnostics)
      : make("p", { className: "notice" }, dry.body.error.message),
  );
  return "Done.";
}

/** @param {boolean} race */
async function run(race) {
  if (!backend || running) return;
  if (byId("json-error").textContent) return showTab("source");
  if (!builder.check()) {
    showTab("form");
    byId("questions").querySelector(".error:not(:empty)")?.scrollIntoView({ block: "center" });
    return;
  }
  for (const id of ["error", "state-error"]) byId(id).textContent = "";
  const controller = new AbortController();
  setRunning(controller);
  byId("status").textContent = race ? "Reading, then generating…" : "Reading…";
  try {
    byId("status").textContent = await answer(backend, race, controller.signal);
  } catch (error) {
    byId("status").textContent = controller.signal.aborted ? "Cancelled." : "Failed.";
    if (!controller.signal.aborted) byId("error").textContent = /** @type {Error} */ (error).message;
  }
  setRunning(undefined);
}

setUpTabs();
fill(
  byId("presets"),
  PRESETS.map(({ name, lang, body }) => Object.assign(button(name, () => loadPreset(body)), { lang })),
);
byId("json").oninput = jsonChanged;
byId("code-tab").addEventListener("click", showCode);
byId("decide").onclick = () => run(false);
byId("compare").onclick = () => run(true);
byId("cancel").onclick = () => running?.abort();
document.onkeydown = (event) => {
  if (event.key === "Escape") running?.abort();
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  run(false);
};
loadPreset(PRESETS[0].body);
setRunning(undefined);
connect(byId("connection"), (ready) => {
  backend = ready;
  byId("model").textContent = ready.model;
  byId("model").classList.add("ready");
  byId("attach").hidden = !ready.takesFiles;
  setRunning(running);
});
