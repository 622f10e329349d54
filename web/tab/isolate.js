// A service worker. Threads need two headers that hosts such as GitHub Pages cannot be told to
// send, so it adds them to the site's own files. It keeps nothing.
const scope = /** @type {any} */ (self); // TypeScript cannot have a page's types and a worker's at once

/** @param {Request} request */
async function isolated(request) {
  const response = await fetch(request);
  if (response.type === "opaqueredirect") return response;
  const headers = new Headers(response.headers);
  headers.set("Cross-Origin-Opener-Policy", "same-origin");
  headers.set("Cross-Origin-Embedder-Policy", "require-corp");
  return new Response(response.body, { status: response.status, headers });
}

scope.oninstall = () => scope.skipWaiting();
scope.onfetch = (/** @type {{ request: Request, respondWith: Function }} */ event) => {
  if (event.request.url.startsWith(scope.registration.scope)) event.respondWith(isolated(event.request));
};
