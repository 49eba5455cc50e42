// What storing a file would do to its data set.

import { h, named } from "../../core/dom.js";
import { warnings } from "../../parts/notices.js";
import { table } from "../../parts/table.js";
import { counted, exact, total } from "../../wording/numbers.js";

const TOTALS = { cascades: "Campaigns", events: "Responses", named_events: "Responses that say who responded" };
const SUMS = { amount: "Spend of the campaigns that change", value: "Revenue of the campaigns that change" };

/** These warnings stand under the totals, beside the button that would cause the loss. */
export const isLoss = ({ code }) => code.endsWith("_fell");

export function changes(found, { merges }) {
  const { dataset, accepted, replaced, duplicates, before, after } = found;
  if (!accepted) return h("p", {}, "There is nothing new in this file: “", named(dataset), "” holds it all already.");
  if (!before?.cascades) return null;
  const parts = [
    counted(accepted - replaced, "new campaign"),
    replaced > 0 && `${exact(replaced)} ${merges ? "updated" : "replaced"}`,
    duplicates > 0 && `${exact(duplicates)} already stored`,
  ];
  const rowsOf = (titles, now, then) =>
    Object.keys(now ? titles : {}).map((name) => [titles[name], now[name], then[name]]);
  const rows = [...rowsOf(TOTALS, before, after), ...rowsOf(SUMS, found.replaced_before, found.replaced_after)];
  const columns = [
    { title: "In the data set", cell: ([title]) => title },
    { title: "Now", number: true, cell: ([, now]) => total(now) },
    {
      title: "After storing",
      number: true,
      cell: ([, now, then]) => h("b", { class: then < now && "danger" }, total(then)),
    },
  ];
  return [
    h("h3", {}, "What changes in “", named(dataset), "”"),
    h("p", {}, `${parts.filter(Boolean).join(", ")}.`),
    h(
      "div",
      { class: "narrow" },
      table(
        "Totals",
        columns,
        rows.filter(([, now, then]) => now || then),
      ),
    ),
    warnings(found.warnings.filter(isLoss)),
  ];
}
