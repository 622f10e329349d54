// The page is built from nodes and never from markup, so a user's text cannot become any.

/** @typedef {Node | string | false | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, any>} [properties] with a dash in their name, or `role`: attributes
 * @param {(Child | Child[])[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  fill(element, ...children);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-") || name === "role") element.setAttribute(name, value);
    else Object.assign(element, { [name]: value });
  }
  return element;
}

/**
 * @param {Element} element
 * @param {(Child | Child[])[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.flat().filter(Boolean)));
}

/**
 * @param {string} id
 * @returns {HTMLElement & { value: string }}
 */
export function byId(id) {
  return /** @type {any} */ (document.getElementById(id));
}

/**
 * @param {string} label
 * @param {() => void} onclick
 * @param {string} [description] for a button whose label says too little on its own
 */
export function button(label, onclick, description) {
  const named = description ? { "aria-label": description, title: description } : {};
  return make("button", { className: "button small", onclick, ...named }, label);
}

/** @param {number} share from 0 to 1 */
export function bar(share) {
  const filled = make("span");
  filled.style.width = `${100 * share}%`;
  return make("span", { className: "bar", "aria-hidden": "true" }, filled);
}

/** @param {[label: string, value: string][]} figures */
export function figures(figures) {
  const items = figures.map(([label, value]) =>
    make("div", {}, make("dt", {}, label), make("dd", {}, value)),
  );
  return make("dl", { className: "figures" }, items);
}

/** @param {number} ms */
export function duration(ms) {
  return ms < 1000 ? `${ms.toFixed(ms < 10 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(2)} s`;
}

/** @param {number} share */
export function percent(share) {
  return `${(100 * share).toFixed(1)}%`;
}
