// What storing a file would do to its data set.

import { h, named } from "../../core/dom.js";
import { caution } from "../../parts/notices.js";
import { table } from "../../parts/table.js";
import { counted, exact } from "../../wording/numbers.js";

const TOTALS = { cascades: "Campaigns", events: "Responses", named_events: "Responses that say who responded" };

export const FALLS = ["responses_fell", "names_fell"]; // the server's warnings of what is said here

export function changes({ dataset, accepted, replaced, duplicates, before, after, warnings }) {
  if (!accepted) return h("p", {}, "There is nothing new in this file: “", named(dataset), "” holds it all already.");
  if (!before?.cascades) return null;
  const parts = [
    counted(accepted - replaced, "new campaign"),
    replaced > 0 && `${exact(replaced)} replaced`,
    duplicates > 0 && `${exact(duplicates)} already stored`,
  ];
  const totals = Object.keys(TOTALS).filter((name) => before[name] || after[name]);
  const shown = (name) => h("b", { class: after[name] < before[name] && "danger" }, exact(after[name]));
  const columns = [
    { title: "In the data set", cell: (name) => TOTALS[name] },
    { title: "Now", number: true, cell: (name) => exact(before[name]) },
    { title: "After storing", number: true, cell: shown },
  ];
  const warned = (code) => warnings.some((warning) => warning.code === code);
  return [
    h("h3", {}, "What changes in “", named(dataset), "”"),
    h("p", {}, `${parts.filter(Boolean).join(", ")}.`),
    h("div", { class: "narrow" }, table("Totals", columns, totals)),
    warned("responses_fell") &&
      caution(
        "Responses would be lost",
        "The file has fewer for some campaigns than are stored, and a replaced campaign keeps only what the file " +
          "holds. If it has only the new responses, export each campaign from its start instead.",
      ),
    warned("names_fell") &&
      caution("Names would be lost", "The stored campaigns say who responded. Check that a column has that role."),
  ];
}
