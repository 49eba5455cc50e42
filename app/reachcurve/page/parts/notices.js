// Warnings and errors as they stand on the page.

import { h } from "../core/dom.js";
import { problemText } from "../wording/problems.js";
import { warningText } from "../wording/warnings.js";

/** `model` is the version that gave them, if any. A warning with `about` says which set or version it is of. */
export function warnings(list, model) {
  const lasting = list.filter(({ code }) => code !== "not_promoted"); // the page says itself which version is in use
  const items = [...Map.groupBy(lasting, ({ message }) => message).values()].map((same) => {
    const { headline, particulars, advice } = warningText(same[0], same[0].model ?? model);
    const about = same[0].about ? ` (${[...new Set(same.map((warning) => warning.about))].join(", ")})` : "";
    return h("li", {}, h("strong", {}, `${headline}${about}.`), ` ${particulars}`, advice && ` ${advice}`);
  });
  return items.length > 0 && h("ul", { class: "warnings", "aria-label": "Warnings" }, items);
}

/** A warning of the page's own. */
export const caution = (headline, ...text) => h("p", { class: "caution" }, h("strong", {}, `${headline}.`), " ", text);

export const failure = (error, expects) => h("p", { class: "failure", role: "alert" }, problemText(error, expects));
