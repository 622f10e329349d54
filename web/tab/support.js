// What the engine needs of a browser.
const MODULE_WITH_MEMORY64 = [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0, 5, 3, 1, 4, 0];
const TRIED = "sayso reloaded for isolation";

/**
 * Threads are only for a page that is isolated from other origins. If this one is not, it has
 * ../isolate.js serve it, and reloads.
 */
export async function requireSupport() {
  if (!WebAssembly.validate(new Uint8Array(MODULE_WITH_MEMORY64))) {
    throw new Error("The engine needs 64-bit WebAssembly (Memory64), which this browser lacks.");
  }
  if (!isSecureContext) throw new Error("The engine needs threads, and so a page on https or localhost.");
  const tried = sessionStorage.getItem(TRIED) !== null;
  sessionStorage.removeItem(TRIED);
  if (crossOriginIsolated) return;
  if (tried || !navigator.serviceWorker) {
    throw new Error("The engine needs threads, and so a service worker and a page that is in no frame.");
  }
  await navigator.serviceWorker.register(new URL("../isolate.js", import.meta.url));
  await navigator.serviceWorker.ready;
  sessionStorage.setItem(TRIED, "");
  location.reload();
  await new Promise(() => {});
}
