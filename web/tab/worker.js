// Owns the WebAssembly module, and reads the model's files for its threads.
import instantiate from "./sayso.js";

// Errors are thrown where the page hears of them.
onunhandledrejection = (event) => {
  throw event.reason;
};

const ready = instantiate({ reply: (id, status, body) => postMessage({ id, status, body }) });

/**
 * @param {number} id of the call that reads it
 * @param {File} file
 */
function watched(id, file) {
  /** @type {Blob["slice"]} */
  const slice = (start, end) => {
    const piece = file.slice(start, end);
    postMessage({ id, read: piece.size });
    return piece;
  };
  return { name: file.name, data: { size: file.size, slice } };
}

/** @param {MessageEvent<import("./engine.js").Order>} event */
onmessage = async ({ data: { id, call } }) => {
  const module = await ready;
  if (!call) return module._sayso_cancel(id);
  if (call.files) module.mount(call.path, call.files.map((file) => watched(id, file)));
  module.start(id, call.path, call.body);
};
