// What the engine's tokenizers get from PCRE2 and utf8proc natively. See src/text/browser.h.

/** @type {Map<string, RegExp>} */
const patterns = new Map();

/** @param {string} source */
function compiled(source) {
  const pattern = patterns.get(source) ?? new RegExp(source, "gu");
  patterns.set(source, pattern);
  return pattern;
}

/** @param {string} source */
export function patternProblem(source) {
  try {
    compiled(source);
    return "";
  } catch (error) {
    return /** @type {Error} */ (error).message;
  }
}

/**
 * Where the matches start and end, in bytes of UTF-8.
 * @param {string} source
 * @param {string} text
 */
export function* cuts(source, text) {
  let unit = 0;
  let byte = 0;
  for (const { 0: match, index = 0 } of text.matchAll(compiled(source))) {
    if (match === "") continue;
    for (const end of [index, index + match.length]) {
      for (; unit < end; ++unit) {
        const code = text.charCodeAt(unit);
        const surrogate = code >= 0xd800 && code <= 0xdfff; // half of four bytes
        byte += code < 0x80 ? 1 : code < 0x800 || surrogate ? 2 : 3;
      }
      yield byte;
    }
  }
}

/** @param {number} code */
export function isMark(code) {
  return /[\p{Mn}\p{Mc}]/u.test(String.fromCodePoint(code));
}

/**
 * JavaScript has no case folding. A trip through the capitals joins the same letters, and the
 * dotless i as well. Letters go one by one, or a sigma's form would depend on its place.
 * @param {string} text
 */
function folded(text) {
  return text.replace(/[^ı]/gu, (letter) => letter.toLowerCase().toUpperCase().toLowerCase());
}

/**
 * @param {string} text
 * @param {number} form a NormalForm of src/text/unicode_data.h
 */
export function normalise(text, form) {
  return form === 2 ? folded(text.normalize("NFD")).normalize("NFC") : text.normalize(["NFC", "NFD"][form]);
}
