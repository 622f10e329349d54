import { byId } from "./dom.js";

/** @param {string} panel its id */
export function showTab(panel) {
  const chosen = /** @type {Element} */ (document.querySelector(`[aria-controls="${panel}"]`));
  for (const tab of /** @type {Element} */ (chosen.parentElement).querySelectorAll("button")) {
    tab.setAttribute("aria-selected", String(tab === chosen));
    tab.tabIndex = tab === chosen ? 0 : -1;
    byId(panelOf(tab)).hidden = tab !== chosen;
  }
}

/** @param {Element} tab */
function panelOf(tab) {
  return tab.getAttribute("aria-controls") ?? "";
}

export function setUpTabs() {
  for (const list of document.querySelectorAll("[role=tablist]")) {
    const tabs = [...list.querySelectorAll("button")];
    tabs.forEach((tab, index) => {
      tab.id = `${panelOf(tab)}-tab`;
      byId(panelOf(tab)).setAttribute("aria-labelledby", tab.id);
      tab.onclick = () => showTab(panelOf(tab));
      tab.onkeydown = ({ key }) => {
        const step = { ArrowRight: 1, ArrowLeft: -1 }[key];
        if (!step) return;
        const next = tabs[(index + step + tabs.length) % tabs.length];
        next.focus();
        next.click();
      };
    });
    tabs[0].click();
  }
}
