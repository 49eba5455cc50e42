// Buttons that call the server.

import { addressOf, here, valuesOf } from "../core/address.js";
import { saveCsv } from "../core/api.js";
import { announce, button, h } from "../core/dom.js";
import { failure } from "./notices.js";

/** Ignores a second click while it works, and shows a refusal beside itself. */
export function actionButton(text, work, attributes) {
  let refusal;
  const element = button(text, run, attributes);
  async function run() {
    if (element.hasAttribute("aria-disabled")) return;
    refusal?.remove();
    element.setAttribute("aria-disabled", "true"); // `disabled` would drop the focus
    try {
      await work();
    } catch (error) {
      element.parentElement.append((refusal = failure(error)));
    }
    element.removeAttribute("aria-disabled");
  }
  return element;
}

export const csvButton = (text, name, path, request) => actionButton(text, () => saveCsv(name, path, request));

/** The link names the version, so that it shows the same numbers after the next training. */
export function shareButton(scope) {
  const element = button("Copy link", async () => {
    const { view, params } = here();
    const link = new URL(addressOf(view, { ...valuesOf(params), ...scope }), location.href).href;
    try {
      await navigator.clipboard.writeText(link);
      announce((element.textContent = "Link copied"));
    } catch {
      const field = h("input", { readonly: true, value: link, "aria-label": "Link to copy" }); // plain HTTP has no clipboard
      element.replaceWith(field);
      field.focus();
      field.select();
    }
  });
  return element;
}
