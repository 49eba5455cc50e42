// Where a file goes: a new data set unless the user says otherwise, so that it is never mixed into other data by accident.

import { Mistake } from "../../core/api.js";
import { h } from "../../core/dom.js";
import { field, select } from "../../parts/fields.js";

const LONGEST_STEM = 90;
const ON_CONFLICT = [
  ["merge", "Merge the file into it"],
  ["replace", "Replace it"],
];

function freeName(file, names) {
  if (!names.length) return "default";
  const stem =
    file.name
      .replace(/(\.\w+)+$/, "")
      .slice(0, LONGEST_STEM)
      .trim() || "data";
  let name = stem;
  for (let copy = 2; names.includes(name); copy++) name = `${stem} ${copy}`;
  return name;
}

export function destination(file, datasets) {
  const names = datasets.map(({ name }) => name);
  const name = h("input", { value: freeName(file, names), maxlength: 100 });
  const nameField = field("Name of the new data set", name, { name: "dataset", expects: "Give a name on one line." });
  const choices = [["", "A new data set"], ...names.map((known) => [known, known])];
  const rule = select(ON_CONFLICT);
  const ruleField = field("If a campaign is stored already", rule, { hint: "Merging keeps all that the file lacks." });
  function oninput() {
    nameField.hidden = existing.value !== "";
    ruleField.hidden = !nameField.hidden;
  }
  const existing = select(choices, "", { oninput });
  oninput();

  /** The parameters of the upload. The server refuses a taken name, which another user may have taken just now. */
  function read() {
    if (existing.value) return { dataset: existing.value, on_conflict: rule.value };
    if (!name.value.trim()) throw new Mistake("dataset", "Give the data set a name.");
    return { dataset: name.value.trim(), new_dataset: true };
  }
  return {
    read,
    element: h("div", { class: "grid" }, names.length > 0 && field("Store in", existing), nameField, ruleField),
  };
}
