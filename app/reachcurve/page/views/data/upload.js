// Adding a file: a dry run first, a question for whatever is ambiguous, and only then the upload.

import { addressOf, go } from "../../core/address.js";
import { call } from "../../core/api.js";
import { actions, announce, button, card, fill, folded, h, named, note } from "../../core/dom.js";
import { counted } from "../../core/words.js";
import { actionButton } from "../../parts/buttons.js";
import { field, select } from "../../parts/fields.js";
import { fileInput } from "../../parts/files.js";
import { sentence } from "../../parts/notices.js";
import { panel } from "../../parts/panel.js";
import { OPTIONS, UNITS, question } from "../../parts/questions.js";
import { readOptions } from "./options.js";
import { changes, preview } from "./preview.js";

export function uploadCard(context) {
  const work = h("div", { class: "stack" });
  const answer = panel(context.signal, { "aria-label": "Preview", role: "region" });
  function choose(file) {
    fill(work, review(file, context.datasets, answer));
    document.querySelector(".welcome")?.remove(); // makes room for the preview
  }
  const drop = h(
    "div",
    {
      class: "drop",
      ondragover: (event) => event.preventDefault(),
      ondrop(event) {
        event.preventDefault();
        if (event.dataTransfer.files.length) choose(event.dataTransfer.files[0]);
      },
    },
    fileInput("Choose a file", choose),
    h("span", {}, "or drop it here: Excel, CSV, TSV or JSON"),
  );
  return card(
    "Add your past campaigns",
    note(
      "One row for each response, with its campaign (a “cascade”), that campaign's sources, and the time. A column of " +
        "who responded shows how audiences overlap. You see a preview before anything is stored. ",
      h("a", { href: "static/example.csv", download: "example.csv" }, "Download an example"),
      ".",
    ),
    drop,
    work,
  );
}

/** A new data set unless the user says otherwise, so that a file is never mixed into other data by accident. */
function destination(file, datasets, onChange) {
  const names = datasets.map(({ name }) => name);
  const stem =
    file.name
      .replace(/(\.\w+)+$/, "")
      .slice(0, 90)
      .trim() || "data";
  let proposal = names.length ? stem : "default";
  for (let copy = 2; names.includes(proposal); copy++) proposal = `${stem} ${copy}`;
  const name = h("input", { value: proposal, maxlength: 100, onchange: onChange });
  const nameField = field("Name of the new data set", name);
  function onchange() {
    nameField.hidden = existing.value !== "";
    onChange();
  }
  const existing = select([["", "A new data set"], ...names.map((known) => [known, known])], "", { onchange });
  return {
    element: h("div", { class: "grid" }, names.length > 0 && field("Store in", existing), nameField),
    name: () => existing.value || name.value.trim() || proposal,
  };
}

function review(file, datasets, answer) {
  const options = readOptions(file, check);
  const target = destination(file, datasets, check);
  const settings = folded("How the file is read", options.element);
  const headers = {
    "Content-Type": "application/octet-stream",
    ...(/\.gz$/i.test(file.name) && { "Content-Encoding": "gzip" }),
  };

  const ask = (name, choices, detail) => question(name, choices, detail, options.set);

  function refused(error) {
    const { parameter, choices, columns = [], detail } = error.body ?? {};
    options.learn("columns", columns);
    if (parameter === "sheet") options.learn("sheets", choices);
    if (error.status === 409 && detail.includes("on_conflict"))
      return ask("on_conflict", ["replace"], sentence(detail));
    if (parameter === "source_column" && columns.length) {
      const nodes = "The earliest to act in each cascade are then taken as its sources.";
      const or = ask("node_column", columns, nodes);
      return [ask(parameter, choices, sentence(detail)), or];
    }
    if (error.status === 422 && (!parameter || (parameter === "times" && columns.length))) {
      settings.open = true; // the way out may be another setting
    }
    if (parameter in OPTIONS) return ask(parameter, choices, sentence(detail));
    throw error;
  }

  function understood(found, query) {
    if (found.table) {
      const { columns, other_columns: others, sheet, other_sheets: sheets } = found.table;
      options.learn("columns", [...Object.values(columns), ...others].sort());
      if (sheet) options.learn("sheets", [sheet, ...sheets].sort());
    }
    if (found.warnings.some(({ code }) => code === "time_unit_assumed")) {
      return ask(
        "time_unit",
        UNITS,
        "The file does not say. If its times are dates, pick the unit in which you think of deadlines.",
      );
    }
    // With one key for this preview, a second try after a lost answer stores nothing twice.
    const once = { ...headers, "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-") };
    async function store() {
      await call("cascades", { query, body: file, headers: once });
      if (answer.element.isConnected) go(addressOf("train", { dataset: found.dataset }));
    }
    announce(`The file holds ${counted(found.cascades, "cascade")}.`);
    const outcome = note(
      `${changes(found)}. “`,
      named(found.dataset),
      `” will then hold ${counted(found.total, "cascade")}.`,
    );
    return [
      preview(found),
      found.accepted
        ? actions(actionButton("Store and continue", store, { class: "primary" }), outcome)
        : h("p", {}, "There is nothing new in this file."),
    ];
  }

  function check() {
    const query = { ...options.query(), dataset: target.name() };
    answer.show(async (signal) => {
      if (!query.format) {
        const advice = "Its name does not say. Save an .xls or .ods file as .xlsx or CSV first.";
        return ask("format", Object.keys(OPTIONS.format.choices), advice);
      }
      const asked = call("cascades", { query: { ...query, dry_run: true }, body: file, headers, signal });
      return asked.then((found) => understood(found, query), refused);
    });
  }

  fill(answer.element);
  check();
  return [h("h3", {}, named(file.name)), target.element, answer.element, settings];
}
