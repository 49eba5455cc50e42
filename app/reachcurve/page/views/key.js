// Asking for the API key.

import { go, here } from "../core/address.js";
import { apiKey } from "../core/api.js";
import { actions, button, h } from "../core/dom.js";
import { field, form } from "../parts/fields.js";
import { failure } from "../parts/notices.js";

/** With a `refusal` it stands in for the view that was asked for, which follows once the key is right. */
export function keyView(refusal) {
  const input = h("input", {
    type: "password",
    required: true,
    autofocus: true,
    autocomplete: "off",
    pattern: String.raw`\s*[!-~]+\s*`,
    title: "A key has only plain letters, digits and signs, and no spaces.",
  });
  const proceed = () => go(here().view === "key" ? "#/" : location.hash);
  function use() {
    apiKey.set(input.value.trim());
    proceed();
  }
  function forget() {
    apiKey.forget();
    proceed();
  }
  return form(
    use,
    { class: "card slim" },
    h("h2", {}, refusal ? "This server needs an API key" : "Change the API key"),
    refusal && apiKey.get() && failure(refusal),
    field(
      "API key",
      input,
      "Whoever runs the server has one for you. It stays in this tab, and out of links that you share.",
    ),
    actions(h("button", { class: "primary" }, "Use this key"), apiKey.get() && button("Forget the key", forget)),
  );
}
