// Warnings, errors and word of what was done, as they stand on the page.

import { go } from "../core/address.js";
import { h } from "../core/dom.js";
import { problemText } from "../wording/problems.js";
import { warningText } from "../wording/warnings.js";

const distinct = (items) => [...new Set(items.filter(Boolean))];

/**
 * `model` is the version that gave them, if any. A warning with `about` says which set or version it is of.
 * Those of one kind share a box.
 */
export function warnings(list, model) {
  const lasting = list.filter(({ code }) => code !== "not_promoted"); // the page says itself which version is in use
  const worded = lasting.map((warning) => ({ ...warning, ...warningText(warning, warning.model ?? model) }));
  const items = [...Map.groupBy(worded, ({ title }) => title)].map(([title, same]) => {
    const texts = [...Map.groupBy(same, ({ text }) => text)].map(([text, all]) => [text, aboutWhat(all)]);
    if (texts.length > 1) {
      return h(
        "li",
        {},
        h("strong", {}, `${title}.`),
        texts.map(([text, about]) => ` ${about && `(${about}) `}${text}`),
      );
    }
    const [[text, about]] = texts;
    return h("li", {}, h("strong", {}, `${title}${about && ` (${about})`}.`), ` ${text}`);
  });
  return items.length > 0 && h("ul", { class: "warnings", "aria-label": "Warnings" }, items);
}

const aboutWhat = (same) => distinct(same.map(({ about }) => about)).join(", ");

/** A warning of the page's own. */
export const caution = (headline, ...text) => h("p", { class: "caution" }, h("strong", {}, `${headline}.`), " ", text);

export const failure = (error, expects) => h("p", { class: "failure", role: "alert" }, problemText(error, expects));

let news;

/** Draw the view anew after a change to the data, with word of the change at its top. */
export function done(text, concerns = []) {
  news = h("div", { class: "stack", role: "status" }, h("p", { class: "done" }, text), warnings(concerns));
  go(location.hash);
}

export function takeNews() {
  const taken = news;
  news = undefined;
  return taken;
}
