// Facts about sources, such as followers or topic, from a table with a row for each source.

import { call } from "../../core/api.js";
import { actions, card, fill, h, named, note, stack } from "../../core/dom.js";
import { turns } from "../../core/latest.js";
import { actionButton } from "../../parts/buttons.js";
import { form } from "../../parts/fields.js";
import { fileInput } from "../../parts/files.js";
import { done, warnings } from "../../parts/notices.js";
import { panel } from "../../parts/panel.js";
import { question, questionsOf } from "../../parts/questions.js";
import { counted, exact, some } from "../../wording/numbers.js";
import { Answers } from "./answers.js";
import { bodyOf } from "./body.js";
import { rowAccount } from "./preview.js";

const MOST_NAMED = 12;

export function attributesCard({ dataset, signal }) {
  const work = stack();
  const nextTurn = turns(signal);
  const choose = (file) => fill(work, h("h3", {}, named(file.name)), review(file, dataset.name, nextTurn()));
  return card(
    "Facts about your sources",
    note(
      "Optional. A table with a row for each source, and columns such as followers or topic, lets the model judge " +
        "sources that have run little or never.",
    ),
    dataset.attributes.length > 0 && h("p", {}, "Stored now: ", named(some(dataset.attributes, MOST_NAMED)), "."),
    actions(fileInput("Choose a table of sources", choose)),
    work,
  );
}

function review(file, dataset, signal) {
  const answers = new Answers(file.name);
  const element = form(() => {}, { class: "stack" });

  function send(more, signal) {
    const { format, ...said } = answers.said;
    const json = { json: "application/json", ndjson: "application/x-ndjson" }[format]; // only a table takes a format
    const query = { ...said, format: json ? undefined : format, dataset, ...more };
    return call("sources", {
      query,
      signal,
      ...(json ? { body: file, headers: { "Content-Type": json } } : bodyOf({ file })),
    });
  }

  async function store() {
    const { accepted, warnings: concerns } = await send();
    if (!signal.aborted) done(`Stored the facts of ${counted(accepted, "source")}. Train again to use them.`, concerns);
  }

  async function ask(signal) {
    try {
      return outcome(await send({ dry_run: true }, signal), store);
    } catch (error) {
      const open = questionsOf(error);
      if (!open.length) throw error;
      return open.map((asked) => question(asked, (value) => answers.set(asked.parameter, value)));
    }
  }
  return fill(element, panel(signal, { ask, form: element, label: "Preview of the facts" }).element);
}

function outcome({ accepted, replaced, duplicates, attributes, rows, warnings: concerns }, store) {
  const sources =
    `The table has facts for ${counted(accepted + duplicates, "name")}: ${exact(accepted - replaced)} with none so far, ` +
    `${exact(replaced)} changed and ${exact(duplicates)} unchanged.`;
  return [
    h("p", {}, sources, " The facts will then be: ", named(some(attributes, MOST_NAMED)), "."),
    rows && rowAccount(rows),
    warnings(concerns),
    accepted > 0 && actions(actionButton("Store the facts", store, { class: "primary" })),
  ];
}
