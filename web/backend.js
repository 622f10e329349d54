// The engine of the server that served this page. The static site has another file in this place.
import { fill, make } from "./dom.js";

/**
 * @typedef {object} Backend
 * @property {string} model
 * @property {boolean} takesFiles
 * @property {(path: string, body: object, signal: AbortSignal) => Promise<Response>} post
 * @property {string} [url] at which other programs can reach it, with a slash at its end
 * @property {boolean} [keyed] whether they need an API key there
 * @typedef {{ status: number, body: any }} Response
 */

/**
 * @param {HTMLElement} panel for whatever it takes to get a model
 * @param {(backend: Backend) => void} ready
 */
export function connect(panel, ready) {
  const url = new URL(".", location.href).href; // a proxy may serve all this under a path
  const key = make("input", { type: "password", autocomplete: "off" }); // it is never stored

  /**
   * @param {string} path
   * @param {RequestInit} [options]
   * @returns {Promise<Response>}
   */
  async function send(path, options) {
    const headers = {
      "Content-Type": "application/json",
      ...(key.value && { Authorization: `Bearer ${key.value}` }),
    };
    const response = await fetch(url + path.slice(1), { ...options, headers });
    const unreadable = { error: { message: `The server answered with status ${response.status}.` } };
    return { status: response.status, body: await response.json().catch(() => unreadable) };
  }

  async function greet() {
    const { status, body } = await send("/v1/models").catch((error) => {
      return { status: 0, body: { error } };
    });
    if (status === 200) {
      fill(panel);
      /** @type {Backend["post"]} */
      const post = (path, body, signal) =>
        send(path, { method: "POST", body: JSON.stringify(body), signal });
      return ready({ model: body.models[0].name, takesFiles: true, url, keyed: key.value !== "", post });
    }
    const form = make("form", { className: "row" }, [
      status === 401 && make("label", { className: "field" }, make("span", {}, "API key"), key),
      make("button", { className: "button primary" }, "Connect"),
      make("p", { className: "error", role: "alert" }, status === 401 && !key.value ? "" : body.error.message),
    ]);
    form.onsubmit = (event) => {
      event.preventDefault();
      greet();
    };
    fill(panel, form);
    key.focus();
  }
  greet();
}
