// What a dry run understood of a file.

import { h, named, note } from "../../core/dom.js";
import { counted, duration, exact, some, time } from "../../core/words.js";
import { warnings } from "../../parts/notices.js";
import { figures, table } from "../../parts/table.js";

const ROLES = {
  cascade: "Cascade",
  source: "Sources",
  node: "Who acted",
  time: "Time",
  start: "Start",
  window: "Watched for",
  reached: "Who responded",
  time_unit: "Unit",
};

export function preview(answer) {
  const { time_unit: unit, first_cascades: first, latest_event: latest } = answer;
  const has = (name) => first.some((cascade) => cascade[name] !== null);
  return [
    figures(
      ["Cascades", exact(answer.cascades)],
      ["Responses", exact(answer.events)],
      ["Sources", exact(answer.sources)],
      latest !== null && [
        "Latest response",
        duration(latest, unit),
        "after its start. If that is odd, check the unit.",
      ],
    ),
    warnings(answer.warnings),
    answer.table && layout(answer.table),
    table(
      "The first cascades",
      [
        has("id") && { title: "Cascade", cell: ({ id }) => named(id ?? "") },
        { title: "Sources", cell: (row) => named(some(row.sources, 4, row.n_sources)) },
        has("start") && { title: "Start", cell: ({ start }) => start?.replace("T", " ") },
        has("window") && { title: "Watched for", cell: ({ window }) => window !== null && duration(window, unit) },
        {
          title: `Responses after (${unit})`,
          cell: (row) => some(row.events.map(time), 5, row.n_events, "; ") || "none",
        },
      ],
      first,
    ),
  ];
}

function layout({ shape, columns, other_columns: others, sheet }) {
  const roles = Object.entries(columns).map(([role, name]) =>
    h("li", {}, `${ROLES[role] ?? role}: `, h("b", {}, named(name))),
  );
  const remarks = [
    sheet && ["Read from the sheet ", named(sheet), ". "],
    shape === "nodes" && "The earliest to act in each cascade are taken as its sources. ",
    others.length > 0 && ["Not used: ", named(some(others, 12)), "."],
  ].filter(Boolean);
  return [h("ul", { class: "chips plain", "aria-label": "Columns" }, roles), remarks.length > 0 && note(remarks)];
}

export function changes({ accepted, replaced, duplicates }) {
  return [
    counted(accepted - replaced, "new cascade"),
    replaced > 0 && `${exact(replaced)} replaced`,
    duplicates > 0 && `${exact(duplicates)} already stored`,
  ]
    .filter(Boolean)
    .join(", ");
}
