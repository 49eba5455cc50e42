// A version's verdict, with its reasons and what to do next.

import { h } from "../core/dom.js";
import { verdictOf } from "../wording/verdicts.js";
import { warnings } from "./notices.js";

export const verdictTag = (model) => h("span", { class: `tag ${model.verdict}` }, verdictOf(model).word);

export function verdict(model) {
  const { word, meaning, next } = verdictOf(model);
  return [
    h(
      "div",
      { class: `verdict ${model.verdict}`, role: "group", "aria-label": "Verdict" },
      h("b", {}, word),
      h("p", {}, meaning, " ", h("strong", {}, next)),
    ),
    warnings(model.warnings, model),
  ];
}
