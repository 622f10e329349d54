// The request as something to paste elsewhere.
import { button, make } from "./dom.js";

/**
 * No line of JSON can be the bare word that ends it, and the quotes keep the shell out of it.
 * @param {string} url
 * @param {object} body
 */
function asCurl(url, body) {
  return `curl '${url.replaceAll("'", "%27")}' --json @- <<'JSON'\n${JSON.stringify(body, null, 2)}\nJSON`;
}

/**
 * JSON is Python but for three words, outside of its strings.
 * @param {string} url
 * @param {object} body
 */
function asPython(url, body) {
  /** @type {Record<string, string>} */
  const words = { true: "True", false: "False", null: "None" };
  const literal = JSON.stringify(body, null, 4).replace(
    /"[^"\\]*(?:\\.[^"\\]*)*"|true|false|null/gs,
    (token) => (token.startsWith('"') ? token : words[token]),
  );
  return `import json
import urllib.request

body = ${literal}
request = urllib.request.Request(
    ${JSON.stringify(url)},
    json.dumps(body).encode(),
    {"Content-Type": "application/json"},
)
with urllib.request.urlopen(request) as reply:
    print(json.dumps(json.load(reply)["answers"], indent=2))`;
}

/**
 * @param {string} title
 * @param {string} text
 */
export function drawCopyable(title, text) {
  const code = make("pre", { className: "code", tabIndex: 0 }, text);
  const copy = button("Copy", () => void copyText(), `Copy ${title}`);
  async function copyText() {
    try {
      await navigator.clipboard.writeText(text);
      copy.textContent = "Copied";
    } catch {
      getSelection()?.selectAllChildren(code); // there is no clipboard over plain HTTP
      copy.textContent = "Selected";
    }
  }
  const head = make("div", { className: "line" }, make("h3", {}, title), copy);
  return make("article", { className: "card" }, head, code);
}

/**
 * @param {string} url of /v1/systemone
 * @param {Record<string, any>} body
 */
export function drawSnippets(url, body) {
  const ofTheState = ["state", "files", "documents", "images", "videos", "audios"];
  const workflow = Object.entries(body).filter(([key]) => !ofTheState.includes(key));
  return [
    drawCopyable("curl", asCurl(url, body)),
    drawCopyable("Python", asPython(url, body)),
    drawCopyable("workflow.json", JSON.stringify(Object.fromEntries(workflow), null, 2)),
  ];
}
