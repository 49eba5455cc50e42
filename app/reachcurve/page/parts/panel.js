// A place for an answer. Asking again cancels the question before, so a slow answer never replaces a later one.

import { fill, h } from "../core/dom.js";
import { turns } from "../core/latest.js";
import { failure } from "./notices.js";

export function panel(parent, attributes = {}) {
  const element = h("div", { class: "stack", tabindex: -1, ...attributes });
  const nextTurn = turns(parent);

  /** `work` gets a signal, and returns what to show. Until then the old content is dimmed and out of reach. */
  async function show(work) {
    const signal = nextTurn();
    if (element.contains(document.activeElement)) element.focus({ preventScroll: true });
    element.setAttribute("aria-busy", "true");
    for (const child of element.children) child.inert = true;
    const content = await (async () => work(signal))().catch(failure);
    if (signal.aborted) return;
    fill(element, content);
    element.removeAttribute("aria-busy");
  }

  return { element, show };
}

/** A panel that starts on its work at once. */
export function later(parent, work) {
  const { element, show } = panel(parent);
  show(work);
  return element;
}
