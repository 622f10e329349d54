// Model names to files, as src/hub does natively.
import { wholeName } from "./disk.js";
import { keep, kept } from "./downloads.js";
import { HUB } from "./hub-address.js";

/**
 * @typedef {import("./engine.js").Model} Model
 * @typedef {{ path: string, size: number, oid: string }} Entry
 */

const SETTINGS = ["config.json", "tokenizer.json", "tokenizer_config.json"];
const WEIGHTS = "model.safetensors";
const INDEX = "model.safetensors.index.json";
const GGUF_HEADER = 32 << 20; // its size is written nowhere; this holds a million tokens and merges

/** @param {string} path */
const escaped = (path) => path.split("/").map(encodeURIComponent).join("/");
/** @param {string} path */
const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);

/**
 * A blob of this size that costs no more memory than one block of it.
 * @param {number} size
 */
function zeros(size) {
  const block = new Blob([new Uint8Array(16 << 20)]);
  return new Blob(Array(Math.ceil(size / block.size)).fill(block)).slice(0, size);
}

export class HubModel {
  #name;
  #signal;
  #repository;
  #gguf;
  #commit = "";
  /** @type {Entry[]} */
  #entries = [];

  /**
   * @param {string} name org/name, or org/name:file.gguf
   * @param {AbortSignal} signal
   */
  constructor(name, signal) {
    const parts = /^(\w[\w.-]*\/\w[\w.-]*)(?::(.+\.gguf))?$/.exec(name);
    if (!parts) throw new Error(`"${name}" is neither org/name nor org/name:file.gguf.`);
    this.#name = name;
    this.#signal = signal;
    this.#repository = parts[1];
    this.#gguf = parts[2] ?? "";
  }

  /** Finds the files, and gives them with zeros in place of the weights. That is enough to check. */
  async outline() {
    this.#entries = await this.#list();
    return this.#model(async (entry) => {
      const head = await this.#head(entry);
      return [head, zeros(entry.size - head.size)];
    });
  }

  /**
   * After outline().
   * @param {(done: number, total: number) => void} progress
   */
  download(progress) {
    const total = this.#entries.reduce((sum, entry) => sum + entry.size, 0);
    let done = 0;
    return this.#model(async (entry) => {
      const before = done;
      if (!(await kept(entry.oid, entry.size))) {
        await keep(entry.oid, await this.#stream(entry, (bytes) => progress((done += bytes), total)));
      }
      done = before + entry.size;
      const file = await kept(entry.oid, entry.size);
      if (!file) throw new Error(`${entry.path} did not arrive in the size that the hub lists.`);
      return [file];
    });
  }

  /**
   * @param {(entry: Entry) => Promise<Blob[]>} contents
   * @returns {Promise<Model>}
   */
  async #model(contents) {
    const files = [];
    for (const entry of this.#entries) files.push(new File(await contents(entry), baseName(entry.path)));
    return { name: this.#name, files, gguf: baseName(this.#gguf) };
  }

  async #list() {
    const api = `api/models/${this.#repository}`;
    this.#commit = (await (await this.#get(`${api}/revision/main`)).json()).sha;
    const folder = this.#gguf.includes("/") ? `/${this.#gguf.replace(/\/[^/]*$/, "")}` : "";
    /** @type {Entry[]} */
    const all = await (await this.#get(`${api}/tree/${this.#commit}${folder}`)).json();
    const paths = all.map((entry) => entry.path);
    /** @param {string} path */
    const find = (path) => {
      if (paths.includes(path)) return all[paths.indexOf(path)];
      const others = paths.filter((other) => other.endsWith(".gguf")).join(", ");
      throw new Error(`${this.#repository} has no ${path}.${others && ` Add a colon and one of ${others}.`}`);
    };
    if (this.#gguf) return all.filter(({ path }) => wholeName(path) === wholeName(find(this.#gguf).path));

    const settings = [...SETTINGS, ...paths.filter((path) => path === "chat_template.jinja")].map(find);
    if (paths.includes(WEIGHTS) || !paths.includes(INDEX)) return [...settings, find(WEIGHTS)];
    const index = await new Response(await this.#stream(find(INDEX))).json();
    return [...settings, ...[INDEX, ...new Set(Object.values(index.weight_map))].map(find)];
  }

  /**
   * As much of a file as Engine.check reads.
   * @param {Entry} entry
   */
  async #head(entry) {
    const file = await kept(entry.oid, entry.size);
    if (file) return file;
    if (entry.path.endsWith(".gguf")) return this.#start(entry, GGUF_HEADER);
    if (entry.path === "tokenizer.json") return new Blob();
    if (!entry.path.endsWith(".safetensors")) return this.#start(entry, entry.size);
    const length = new BigUint64Array(await (await this.#start(entry, 8)).arrayBuffer())[0];
    return this.#start(entry, 8 + Number(length));
  }

  /**
   * @param {Entry} entry
   * @param {number} size
   */
  async #start(entry, size) {
    const reader = (await this.#stream(entry)).getReader();
    const pieces = [];
    for (let left = size; left > 0; ) {
      const { value } = await reader.read();
      if (!value) break;
      pieces.push(value);
      left -= value.length;
    }
    await reader.cancel();
    return new Blob(pieces).slice(0, Math.min(size, entry.size));
  }

  /**
   * @param {Entry} entry
   * @param {(bytes: number) => void} [count]
   * @returns {Promise<ReadableStream<Uint8Array>>}
   */
  async #stream(entry, count) {
    const { body } = await this.#get(`${this.#repository}/resolve/${this.#commit}/${entry.path}`);
    /** @type {Transformer<Uint8Array, Uint8Array>} */
    const counter = {
      transform(piece, next) {
        count?.(piece.length);
        next.enqueue(piece);
      },
    };
    return /** @type {ReadableStream} */ (body).pipeThrough(new TransformStream(counter));
  }

  /** @param {string} path */
  async #get(path) {
    // Without the browser's cache, which would hold a second copy.
    const request = fetch(`${HUB}/${escaped(path)}`, { signal: this.#signal, cache: "no-store" });
    const response = await request.catch((error) => {
      throw new Error(`Cannot reach ${HUB}: ${error.message}`);
    });
    if (response.ok) return response;
    const advice = [401, 403, 404].includes(response.status)
      ? " Check the name. A gated or private model has to be picked from disk."
      : "";
    throw new Error(`The hub answered ${response.status} for ${this.#repository}.${advice}`);
  }
}
