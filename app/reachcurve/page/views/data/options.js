// The settings that say how to read a file. Each is a parameter of POST /cascades.

import { fill, h } from "../../core/dom.js";
import { field, select } from "../../parts/fields.js";
import { OPTIONS, choiceLabel } from "../../parts/questions.js";

const ENDINGS = { jsonl: "ndjson", tab: "tsv", xlsm: "xlsx" };

function formatOf(fileName) {
  const ending = fileName
    .toLowerCase()
    .replace(/\.gz$/, "")
    .replace(/\.txt$/, "")
    .split(".")
    .at(-1);
  const usual = Object.hasOwn(ENDINGS, ending) ? ENDINGS[ending] : ending;
  return Object.keys(OPTIONS.format.choices).find((format) => format === usual);
}

/** The settings of one file. `known` holds the columns and sheets that the server has named so far. */
export function readOptions(file, onChange) {
  const values = { format: formatOf(file.name) };
  const known = { columns: [], sheets: [] };
  const applies = (name) => OPTIONS[name]?.formats?.includes(values.format) ?? true;
  const lists = h("div", { class: "contents" });
  const until = h("input", {
    placeholder: "2025-06-30T18:00",
    onchange: () => set("observed_until", until.value.trim() || undefined),
  });
  const untilField = field(
    "Watched until",
    until,
    "When the export was made. Recent cascades then count as unfinished.",
  );

  function set(name, value) {
    values[name] = value;
    if (name === "node_column" && value)
      ["source", "start", "reached"].forEach((role) => delete values[`${role}_column`]);
    if (name === "source_column" && value) delete values.node_column;
    if (name === "sheet")
      Object.keys(values)
        .filter((key) => key.endsWith("_column"))
        .forEach((key) => delete values[key]);
    draw();
    onChange();
  }

  function list([name, { label, choices, from, optional }]) {
    if (!applies(name) || (from && !known[from].length)) return null;
    const offered = [undefined, ...(from ? known[from] : Object.keys(choices)), ...(optional ? [""] : [])];
    const labels = offered.map((value, index) => [index, index ? choiceLabel(name, value) : "Automatic"]);
    const onchange = ({ target }) => set(name, offered[target.value]);
    return field(label, select(labels, offered.indexOf(values[name]), { id: `option-${name}`, onchange }));
  }

  function draw() {
    const focused = lists.querySelector(":focus")?.id;
    fill(lists, Object.entries(OPTIONS).map(list));
    document.getElementById(focused)?.focus();
  }

  function learn(from, names) {
    if (!names.length || JSON.stringify(names) === JSON.stringify(known[from])) return;
    known[from] = names;
    draw();
  }

  draw();
  return {
    element: h("div", { class: "grid" }, lists, untilField),
    query: () => Object.fromEntries(Object.entries(values).filter(([name]) => applies(name))),
    set,
    learn,
  };
}
