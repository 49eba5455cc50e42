// What a dry run understood of a file.

import { h, named, note } from "../../core/dom.js";
import { warnings } from "../../parts/notices.js";
import { figures, table } from "../../parts/table.js";
import { counted, duration, exact, some, time, total } from "../../wording/numbers.js";
import { REASONS } from "../../wording/reading.js";
import { isLoss } from "./changes.js";

export function preview(found) {
  const { time_unit: unit, latest_event: latest, rows, unused_columns: unused = [] } = found;
  return [
    h("h3", {}, "What the file holds"),
    figures(
      ["Campaigns", exact(found.cascades)],
      ["Responses", total(found.events)],
      found.amount > 0 && ["Spend", total(found.amount)],
      found.value > 0 && ["Revenue", total(found.value)],
      ["Sources", exact(found.sources)],
      latest !== null && [
        "Latest response",
        duration(latest, unit),
        "after its start. If that is odd, check the unit.",
      ],
    ),
    rows && rowAccount(rows),
    unused?.length > 0 && note("Columns that are not used: ", named(some(unused, 30)), "."),
    found.layout?.node_column && note("The earliest to act in each campaign are taken as its sources."),
    warnings(found.warnings.filter((warning) => !isLoss(warning))),
    firstCampaigns(found),
  ];
}

/** The rows add up: all of them are read, or left out for a reason. */
export function rowAccount({ total: all, read, left_out: leftOut }) {
  const reason = ({ reason, rows, first_row: first }) =>
    `${exact(rows)} ${REASONS[reason] ?? reason.replaceAll("_", " ")} (${rows > 1 ? "the first is " : ""}row ${first})`;
  const text = leftOut.length
    ? `Of ${counted(all, "row")}, ${exact(read)} read and ${exact(all - read)} left out: ${leftOut.map(reason).join(", ")}.`
    : `${all === 1 ? "The 1 row was" : `All ${exact(all)} rows were`} read.`;
  return h("p", { "aria-label": "Rows", role: "note" }, text);
}

const fact = (value) => (typeof value === "number" ? exact(value) : value === true ? "yes" : value || "no");

function firstCampaigns({ first_cascades: first, time_unit: unit }) {
  const has = (name) => first.some((cascade) => cascade[name] != null);
  const listed = (name, words) => (row) => some((row[name] ?? []).map(words), 5, row.n_events, "; ") || "none";
  const bySource = (name, words) => (row) =>
    named(
      some(
        Object.entries(row[name] ?? {}).map(([source, value]) => `${source}: ${words(value)}`),
        4,
        undefined,
        "; ",
      ),
    );
  const columns = [
    has("id") && { title: "Campaign", cell: ({ id }) => named(id ?? "") },
    { title: "Sources", cell: (row) => named(some(row.sources, 4, row.n_sources) || "Nothing ran") },
    has("amounts") && { title: "Spend", cell: bySource("amounts", exact) },
    has("delays") && { title: "Began after", cell: bySource("delays", (delay) => duration(delay, unit)) },
    has("region") && { title: "Region", cell: ({ region }) => named(region ?? "") },
    has("size") && { title: "Size", cell: ({ size }) => size !== null && exact(size) },
    has("context") && { title: "Context", cell: bySource("context", fact) },
    has("start") && { title: "Start", cell: ({ start }) => start?.replace("T", " ") },
    has("window") && { title: "Watched for", cell: ({ window }) => window !== null && duration(window, unit) },
    { title: `${has("counts") ? "Counted up to" : "Responses after"} (${unit})`, cell: listed("events", time) },
    has("counts") && { title: "Responses", cell: listed("counts", total) },
    has("values") && { title: "Value", cell: listed("values", exact) },
  ];
  return table("The first campaigns", columns, first);
}
