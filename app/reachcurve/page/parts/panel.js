// A place for an answer. Asking again cancels the question before, so a slow answer never replaces a later one.

import { clickDone } from "../core/clicks.js";
import { actions, button, h, refill } from "../core/dom.js";
import { pause, turns } from "../core/latest.js";
import { mayPass } from "../wording/problems.js";
import { clearErrors, placeError } from "./fields.js";
import { failure } from "./notices.js";

const TYPING_MILLISECONDS = 400;

/**
 * `ask(signal)` gets an answer, and `draw(answer, signal)` gives what to show of it.
 * With a `form`, every edit in it asks again, and an error goes beside the control at fault.
 */
export function panel(parent, { ask, draw = (content) => content, form, label }) {
  const element = h("div", { class: "stack", tabindex: -1, role: label && "region", "aria-label": label });
  const nextTurn = turns(parent);
  let latest;

  async function refresh(delay = 0) {
    const signal = nextTurn();
    element.setAttribute("aria-busy", "true");
    const mine = (latest = pause(delay, signal).then(() => ask(signal)));
    await mine.catch(() => {});
    await clickDone();
    if (signal.aborted) return;
    if (form) clearErrors(form);
    refill(element, await mine.then((answer) => draw(answer, signal)).catch(trouble));
    element.removeAttribute("aria-busy");
  }

  function trouble(error) {
    const place = form && placeError(form, error);
    const focus = () => place.control.focus();
    if (place) return h("p", { class: "waiting" }, "Please check ", button(place.name, focus, { class: "link" }), ".");
    return [failure(error), mayPass(error) && actions(button("Try again", () => refresh()))];
  }

  /** The answer to the question as it now stands, once it is there. It is undefined if the panel shows an error. */
  async function current() {
    const mine = latest;
    const answer = await mine.catch(() => undefined);
    return mine === latest ? answer : current();
  }

  // Leaving a field changes nothing, so the click that leaves it finds the page as it was.
  form?.addEventListener("input", (event) => refresh(event instanceof InputEvent ? TYPING_MILLISECONDS : 0));
  refresh();
  return { element, refresh, current };
}

/** A part of an answer that takes a request of its own. `ask` gives its content. */
export const later = (parent, ask) => panel(parent, { ask }).element;
