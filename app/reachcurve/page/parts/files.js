// A button that picks a file.

import { h } from "../core/dom.js";

export function fileInput(label, onFile) {
  function onchange() {
    const [file] = input.files;
    input.value = ""; // so that the same file can be chosen again once it is mended
    if (file) onFile(file);
  }
  const input = h("input", { type: "file", class: "unseen", onchange, oninput: (event) => event.stopPropagation() });
  return h("label", { class: "button" }, label, input);
}
