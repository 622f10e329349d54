// The engine in this tab, and the controls that get it a model. On the static site it takes the
// place of ../backend.js.
import { bar, button, fill, make } from "../dom.js";
import { modelAmong } from "./disk.js";
import { removeDownloads } from "./downloads.js";
import { Engine } from "./engine.js";
import { HubModel } from "./hub.js";
import { requireSupport } from "./support.js";

/**
 * Gives a model that `engine` has checked.
 * @typedef {(engine: Engine, signal: AbortSignal) => Promise<import("./engine.js").Model>} Source
 */

const MODELS = ["1.7B", "360M", "135M"].map((size) => `HuggingFaceTB/SmolLM2-${size}-Instruct`);

/** @param {number} bytes */
const megabytes = (bytes) => Math.round(bytes / 1e6).toLocaleString("en");

/** @type {typeof import("../backend.js").connect} */
export function connect(panel, ready) {
  const status = make("span", { className: "hint", role: "status" });
  const error = make("p", { className: "error", role: "alert" });
  const meter = make("div");
  const cancel = Object.assign(button("Stop loading", () => loading?.abort()), { hidden: true });
  /** @type {AbortController | undefined} */
  let loading;
  /** @type {Engine | undefined} */
  let current;

  /**
   * @param {string} text
   * @param {number} [share] of the work that is done
   */
  function show(text, share) {
    if (status.textContent !== text) status.textContent = text;
    fill(meter, share !== undefined && bar(share));
  }

  /** @param {Source} source */
  async function load(source) {
    loading?.abort();
    const controller = (loading = new AbortController());
    const engine = new Engine();
    error.textContent = "";
    cancel.hidden = false;
    show("Checking the model…");
    try {
      const model = await source(engine, controller.signal);
      if (controller.signal.aborted) throw controller.signal.reason;
      current?.end("No model is loaded."); // only now, so that a refusal leaves it running
      const info = await engine.load(model, controller.signal, (share) =>
        show("Preparing the weights…", share),
      );
      current = engine;
      show(`Running in this tab. Threads: ${info.threads}. Longest prompt: ${info.max_context} tokens.`);
      ready({ model: model.name, takesFiles: false, post: engine.post.bind(engine) });
    } catch (failure) {
      engine.end("No model is loaded.");
      if (loading !== controller) return;
      show(controller.signal.aborted ? "Stopped." : "");
      if (!controller.signal.aborted) error.textContent = /** @type {Error} */ (failure).message;
    }
    cancel.hidden = true;
  }

  /** @type {(name: string) => Source} */
  const fromHub = (name) => async (engine, signal) => {
    const remote = new HubModel(name, signal);
    await engine.check(await remote.outline(), signal);
    return remote.download((done, total) => show(`Downloading ${megabytes(total)} MB…`, done / total));
  };

  /** @type {(files: File[]) => Source} */
  const fromDisk = (files) => async (engine, signal) => {
    const model = modelAmong(files);
    await engine.check(model, signal);
    return model;
  };

  /** @type {(label: string, kind: object) => HTMLElement[]} */
  function picker(label, kind) {
    const input = make("input", { type: "file", hidden: true, ...kind });
    input.onchange = () => {
      if (input.files?.length) load(fromDisk([...input.files]));
      input.value = ""; // or picking the same again would be no change
    };
    const onclick = () => input.click();
    return [make("button", { type: "button", className: "button", onclick }, label), input];
  }

  function draw() {
    const name = make("input", { value: MODELS[0], required: true, spellcheck: false });
    name.setAttribute("list", "hub-models");
    const field = make("label", { className: "field" }, make("span", {}, "Model on Hugging Face"), name);
    field.style.flex = "1 1 20rem";
    const form = make("form", { className: "row" }, [
      field,
      make("datalist", { id: "hub-models" }, MODELS.map((value) => make("option", { value }))),
      make("button", { className: "button primary" }, "Download"),
      ...picker("Open files", { multiple: true }),
      ...picker("Open a folder", { webkitdirectory: true }),
    ]);
    form.onsubmit = (event) => {
      event.preventDefault();
      load(fromHub(name.value.trim()));
    };
    const remove = button("Remove downloads", () =>
      removeDownloads().then(
        () => show("The downloads are removed."),
        (failure) => (error.textContent = failure.message),
      ),
    );
    show("A GGUF or safetensors model of up to about 2B runs in this tab. What you type stays here.");
    fill(panel, form, make("div", { className: "row" }, status, cancel, remove), meter, error);
  }

  requireSupport().then(draw, (failure) => {
    error.textContent = failure.message;
    fill(panel, error);
  });
}
