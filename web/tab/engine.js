// The page's end of a worker that runs one model.

/**
 * @typedef {import("../backend.js").Response} Response
 * @typedef {{ name: string, files: File[], gguf?: string }} Model
 * @typedef {{ path: string, body: string, files?: File[] }} Call its files appear under its path
 * @typedef {{ id: number, call?: Call }} Order which, without a call, cancels that one
 * @typedef {object} Waiter
 * @property {(response: Response) => void} resolve
 * @property {(error: Error) => void} reject
 * @property {(bytes: number) => void} [onRead]
 */

const READINGS = 3; // weights are checked, packed, and run once in float32

export class Engine {
  #worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
  /** @type {Map<number, Waiter>} */
  #waiting = new Map();
  #calls = 0;
  /** @type {Error | undefined} */
  #ended;

  constructor() {
    this.#worker.onmessage = ({ data: { id, read, status, body } }) => {
      if (status === undefined) return this.#waiting.get(id)?.onRead?.(read);
      this.#waiting.get(id)?.resolve({ status, body: JSON.parse(body) });
    };
    this.#worker.onerror = ({ message = "its files did not load" }) =>
      this.end(`The engine stopped: ${message}`);
  }

  /**
   * Frees all of its memory.
   * @param {string} reason for the calls that are under way or come later
   */
  end(reason) {
    this.#worker.terminate();
    this.#ended ??= new Error(reason);
    for (const { reject } of this.#waiting.values()) reject(this.#ended);
  }

  /** @type {import("../backend.js").Backend["post"]} */
  post(path, body, signal) {
    return this.#call({ path, body: JSON.stringify(body) }, signal);
  }

  /**
   * Throws unless the model can run here. Of its weights, only the headers need to be right.
   * @param {Model} model
   * @param {AbortSignal} signal
   */
  check(model, signal) {
    return this.#open("/check", model, signal);
  }

  /**
   * @param {Model} model
   * @param {AbortSignal} signal
   * @param {(share: number) => void} progress
   * @returns {Promise<{ threads: number, max_context: number }>}
   */
  load(model, signal, progress) {
    const weights = model.files.filter(({ name }) => /\.(gguf|safetensors)$/.test(name));
    const total = READINGS * weights.reduce((sum, file) => sum + file.size, 0);
    let done = 0;
    return this.#open("/load", model, signal, (bytes) => progress(Math.min(1, (done += bytes) / total)));
  }

  /**
   * @param {string} path
   * @param {Model} model
   * @param {AbortSignal} signal
   * @param {Waiter["onRead"]} [onRead]
   */
  async #open(path, { name, files, gguf = "" }, signal, onRead) {
    const call = { path, body: JSON.stringify({ name, path: `${path}/${gguf}` }), files };
    const { status, body } = await this.#call(call, signal, onRead);
    if (status === 200) return body;
    throw new Error(body.error.message.replaceAll(`${path}/`, "")); // a folder that the user never saw
  }

  /**
   * @param {Call} call
   * @param {AbortSignal} signal
   * @param {Waiter["onRead"]} [onRead]
   * @returns {Promise<Response>}
   */
  async #call(call, signal, onRead) {
    if (this.#ended) throw this.#ended;
    if (signal.aborted) throw signal.reason;
    const id = ++this.#calls;
    const cancel = () => {
      this.#worker.postMessage({ id });
      this.#waiting.get(id)?.reject(signal.reason);
    };
    signal.addEventListener("abort", cancel);
    try {
      return await new Promise((resolve, reject) => {
        this.#waiting.set(id, { resolve, reject, onRead });
        this.#worker.postMessage({ id, call });
      });
    } finally {
      this.#waiting.delete(id);
      signal.removeEventListener("abort", cancel);
    }
  }
}
