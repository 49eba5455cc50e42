// Buttons that call the server.

import { announce, button, h } from "../core/dom.js";
import { clearErrors, placeError } from "./fields.js";
import { failure } from "./notices.js";

const COPIED_MILLISECONDS = 4000;

/** Ignores clicks while it works. A refusal stands beside the control at fault in its form, or else beside the button. */
export function actionButton(text, work, attributes) {
  let refusal;
  const element = button(text, run, attributes);
  async function run() {
    if (element.hasAttribute("aria-disabled")) return;
    refusal?.remove();
    element.setAttribute("aria-disabled", "true"); // `disabled` would drop the focus
    try {
      await work();
      if (element.form) clearErrors(element.form);
    } catch (error) {
      if (element.form) clearErrors(element.form);
      const place = element.form && placeError(element.form, error);
      if (place) place.control.focus();
      else if (error.name !== "AbortError") element.parentElement?.append((refusal = failure(error)));
    }
    element.removeAttribute("aria-disabled");
  }
  return element;
}

/** `link` gives the address to copy. */
export function shareButton(link) {
  const byHand = h("input", { readonly: true, hidden: true, "aria-label": "Link to copy" });
  const element = actionButton("Copy link", async () => {
    const address = await link();
    try {
      await navigator.clipboard.writeText(address);
      announce((element.textContent = "Link copied"));
      setTimeout(() => (element.textContent = "Copy link"), COPIED_MILLISECONDS);
    } catch {
      Object.assign(byHand, { value: address, hidden: false }); // plain HTTP has no clipboard
      byHand.focus();
      byHand.select();
    }
  });
  return [element, byHand];
}
