// Asking for the API key, which the page calls an access key.

import { go } from "../core/address.js";
import { apiKey } from "../core/api.js";
import { actions, button, h } from "../core/dom.js";
import { field, form } from "../parts/fields.js";
import { failure } from "../parts/notices.js";

/** `then` is the address to go on to. With a `refusal`, the server has asked for the key. */
export function keyView(then, refusal) {
  const input = h("input", {
    type: "password",
    required: true,
    autofocus: true,
    autocomplete: "off",
    pattern: String.raw`\s*[!-~]+\s*`,
    title: "A key has only plain letters, digits and signs, and no spaces.",
  });
  const proceed = () => go(then.startsWith("#/") ? then : "#/");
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
    h("h2", {}, refusal ? "This server needs an access key" : "Change the access key"),
    refusal && apiKey.get() && failure(refusal),
    field("Access key", input, {
      hint: "Whoever runs the server has one for you. It stays in this tab, and out of links that you share.",
    }),
    actions(h("button", { class: "primary" }, "Use this key"), apiKey.get() && button("Forget the key", forget)),
  );
}
