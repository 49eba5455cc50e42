// "How the file is read": every setting other than the columns' roles, as far as it applies to the file.

import { fill, folded, h } from "../../core/dom.js";
import { field } from "../../parts/fields.js";
import { SETTINGS, choiceText } from "../../wording/reading.js";

const GRAPHS = ["netinf", "infopath"];

const always = () => true;
const ofTable = ({ glimpse }) => Boolean(glimpse);
const ofCounts = ({ layout }) => Boolean(layout.count_column);
const ofSheets = ({ glimpse }) => glimpse?.sheets.length > 1;
const ofDates = ({ layout, dated }) => dated || Boolean(layout.start_column || layout.date_order);
const LIST = "Put a bar between several, as in a|b.";

/** `applies` tells whether a setting is shown. One with a `hint` is typed, and any other is chosen from a list. */
const CONTROLS = {
  format: { applies: always },
  encoding: { applies: ({ format }) => !["xlsx", "parquet"].includes(format) },
  sheet: { applies: ofSheets },
  campaigns_sheet: { applies: ofSheets },
  header_row: { applies: ofTable, hint: "Counted from 1. Write 0 if there is none." },
  time_unit: { applies: always },
  times: { applies: ({ layout }) => Boolean(layout.start_column) },
  epoch_unit: { applies: (file) => ofTable(file) || [...GRAPHS, "forest"].includes(file.format) },
  date_order: { applies: (file) => ofTable(file) && ofDates(file) },
  time_zone: { applies: (file) => ofTable(file) && ofDates(file), hint: "Such as UTC or Europe/Berlin." },
  decimal: { applies: ofTable },
  list_separator: { applies: ({ layout }) => Boolean(layout.source_column) },
  no_value: { applies: ofTable, hint: `Among times, numbers and responders. ${LIST}` },
  no_id: { applies: ofTable, hint: `Among campaigns and sources. ${LIST}` },
  control_sources: { applies: ({ layout }) => Boolean(layout.source_column), hint: LIST },
  shared_ids: { applies: ({ layout }) => Boolean(layout.reached_column || layout.node_column), hint: LIST },
  free_sources: { applies: ({ layout }) => Boolean(layout.amount_column), hint: `They run at no cost. ${LIST}` },
  national_sources: { applies: ({ layout }) => Boolean(layout.region_column), hint: LIST },
  only_rows: { applies: ofTable, hint: 'By column, as in {"status": ["paid", "shipped"]}.' },
  watched_for: { applies: ({ layout }) => Boolean(layout.watched_for), hint: "Such as 7d." },
  period: { applies: ofCounts },
  count_from: { applies: (file) => ofCounts(file) && !ofDates(file) },
  missing_days: { applies: ofCounts },
  missing_amounts: { applies: ({ layout }) => Boolean(layout.missing_amounts) },
  missing_values: { applies: ({ layout }) => Boolean(layout.missing_values) },
  repeated_rows: { applies: ofCounts },
  running_totals: { applies: ofCounts, hint: LIST },
  repeated_totals: { applies: ofCounts, hint: LIST },
  cascade_period: { applies: (file) => ofCounts(file) && ofDates(file) },
  zero_date: { applies: ({ layout }) => Boolean(layout.zero_date), hint: "Such as 2025-03-30." },
  week_starts: { applies: ({ layout }) => layout.cascade_period === "week" },
  node_names: { applies: ({ format }) => GRAPHS.includes(format) },
  observed_until: {
    applies: ofDates,
    hint: "When the export was made. Recent campaigns then count as unfinished.",
    expects: "Give a date such as 2025-06-30, or a time such as 2025-06-30T18:00, that is after the last response.",
  },
};

export function settings(answers) {
  const controls = Object.entries(CONTROLS).map(([name, { applies, hint, expects }]) => {
    const oninput = () => answers.set(name, input.value.trim() || undefined);
    const input = h(hint ? "input" : "select", { oninput, autocomplete: "off" });
    return { name, applies, input, element: field(SETTINGS[name].label, input, { name, hint, expects }) };
  });

  /** Beside what the user has said, each control shows what the server took. */
  function show({ glimpse, layout = {}, dated }) {
    for (const { name, applies, input, element } of controls) {
      const said = answers.said[name];
      element.hidden = said === undefined && !applies({ glimpse, layout, dated, format: answers.said.format });
      if (input === document.activeElement) continue;
      const setting = name === "only_rows" && layout[name] ? JSON.stringify(layout[name]) : layout[name];
      const taken = said === undefined ? [setting ?? []].flat().join("|") : "";
      if (input.tagName === "INPUT") {
        Object.assign(input, { value: said ?? "", placeholder: taken });
        continue;
      }
      const values = name.endsWith("sheet") ? (glimpse?.sheets ?? []) : Object.keys(SETTINGS[name].choices);
      const options = [...new Set([...values, said ?? []].flat())].map(
        (value) => new Option(choiceText(name, value), value),
      );
      fill(input, new Option(taken ? `Automatic: ${choiceText(name, taken)}` : "Automatic", ""), options);
      input.value = said ?? "";
    }
  }

  show({});
  const grid = h(
    "div",
    { class: "grid" },
    controls.map(({ element }) => element),
  );
  return { show, element: folded("How the file is read", grid) };
}
