// A version's verdict, with its reasons and what to do next.

import { h, note } from "../core/dom.js";
import { verdictOf, whatWasShown } from "../wording/verdicts.js";
import { warnings } from "./notices.js";

export const verdictTag = (model) => h("span", { class: `tag ${model.verdict}` }, verdictOf(model).word);

/** For a plan or a split, whose claim to be best says nothing of this. */
export const accuracyNote = (model) =>
  note(
    `These are version ${model.version}'s estimates${model.fitted.timeline ? "" : " of an average campaign"}. ${whatWasShown(model)}`,
  );

export function verdict(model) {
  const { word, meaning, next } = verdictOf(model);
  return [
    h(
      "div",
      { class: `verdict ${model.verdict}`, role: "group", "aria-label": "Verdict" },
      h("b", {}, word),
      h("p", {}, meaning, " ", model.verdict !== "unusable" && `${whatWasShown(model)} `, h("strong", {}, next)),
    ),
    warnings(model.warnings, model),
  ];
}
