// The request as something to paste elsewhere.
import { button, make } from "./dom.js";

/**
 * No line of JSON can be the bare word that ends it, and the quotes keep the shell out of it.
 * @param {string} url
 * @param {object} body
 * @param {boolean} keyed
 */
function asCurl(url, body, keyed) {
  const key = keyed ? ' --oauth2-bearer "$SAYSO_API_KEY"' : "";
  return `curl '${url.replaceAll("'", "%27")}'${key} --json @- <<'JSON'\n${JSON.stringify(body, null, 2)}\nJSON`;
}

/**
 * JSON is Python but for three words, outside of its strings.
 * @param {string} url
 * @param {object} body
 * @param {boolean} keyed
 */
function asPython(url, body, keyed) {
  const key = keyed ? ', "Authorization": "Bearer " + os.environ["SAYSO_API_KEY"]' : "";
  /** @type {Record<string, string>} */
  const words = { true: "True", false: "False", null: "None" };
  const literal = JSON.stringify(body, null, 4).replace(
    /"[^"\\]*(?:\\.[^"\\]*)*"|true|false|null/gs,
    (token) => (token.startsWith('"') ? token : words[token]),
  );
  return `import json${keyed ? "\nimport os" : ""}
import urllib.request

body = ${literal}
request = urllib.request.Request(
    ${JSON.stringify(url)},
    json.dumps(body).encode(),
    {"Content-Type": "application/json"${key}},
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
 * @param {boolean} keyed whether the server needs a key, which the snippets take from a variable
 */
export function drawSnippets(url, body, keyed) {
  const ofTheState = ["state", "files", "documents", "images", "videos", "audios", "assets"];
  const workflow = Object.entries(body).filter(([key]) => !ofTheState.includes(key));
  return [
    drawCopyable("curl", asCurl(url, body, keyed)),
    drawCopyable("Python", asPython(url, body, keyed)),
    drawCopyable("workflow.json", JSON.stringify(Object.fromEntries(workflow), null, 2)),
  ];
}
