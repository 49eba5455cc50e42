// Removing data for good: erasing people and campaigns, and pruning what no version needs.

import { Mistake, call } from "../../core/api.js";
import { actions, card, h, named, note, stack } from "../../core/dom.js";
import { actionButton } from "../../parts/buttons.js";
import { field, form, numberField } from "../../parts/fields.js";
import { done } from "../../parts/notices.js";
import { counted, some } from "../../wording/numbers.js";

const MOST_NAMED = 12;

export function removalCard(context) {
  /** A dry run comes first, so that the question says what would go. */
  async function remove(path, json, { question, outcome }) {
    const send = (more) => call(path, { query: { dataset: context.dataset.name, ...more }, json });
    if (!confirm(`${question(await send({ dry_run: true }))} This cannot be undone.`)) return;
    const result = await send();
    if (!context.signal.aborted) done(outcome(result), result.warnings);
  }
  return card("Remove data for good", stack(erasing(remove, context), pruning(remove)));
}

function idsField(label, name) {
  const area = h("textarea", { rows: 2, spellcheck: "false", autocomplete: "off" });
  const element = field(label, area, { name, hint: "One a line, exactly as in your files." });
  return { element, read: () => area.value.split("\n").filter((line) => line.trim()) };
}

function erasing(remove, { dataset, datasets }) {
  const people = idsField("Responders to erase", "responders");
  const campaigns = idsField("Campaigns to erase", "cascades");
  const counts = (result) =>
    `${counted(result.erased_responders, "responder")} and ${counted(result.erased_cascades, "campaign")}`;
  const missing = ({ not_found: ids }, shown = String) =>
    ids.length ? [" Not found: ", shown(some(ids, MOST_NAMED)), "."] : [];
  const elsewhere = datasets.length > 1 && " Other data sets are untouched, so erase from each that may hold them.";
  const wording = {
    question: (result) => `Erase ${counts(result)}?${missing(result).join("")}`,
    outcome: (result) => [
      `Erased ${counts(result)} from “`,
      named(dataset.name),
      "”.",
      missing(result, named),
      elsewhere,
    ],
  };
  function erase() {
    const asked = { responders: people.read(), cascades: campaigns.read() };
    if (!asked.responders.length && !asked.cascades.length) {
      throw new Mistake("responders", "Name a responder or a campaign.");
    }
    return remove("erase", asked, wording);
  }
  return form(
    () => {},
    { class: "stack" },
    note(
      "Erasing takes a responder's name, or a whole campaign, out of this data set, its earlier states and every version. " +
        "The versions' numbers stay as they are until you train again. Backups and your own files are not changed.",
    ),
    h("div", { class: "grid" }, people.element, campaigns.element),
    actions(actionButton("Erase", erase, { class: "danger" })),
  );
}

function pruning(remove) {
  const hint = "The version in use is always kept. Leave this empty to keep all.";
  const keep = numberField("Newest versions to keep", { name: "keep_versions", whole: true, hint });
  const counts = (result) =>
    `${counted(result.deleted_versions.length, "version")} and ` +
    counted(result.deleted_cascades + result.deleted_attributes, "earlier state");
  const wording = {
    question: (result) => `Delete ${counts(result)}?`,
    outcome: (result) => `Deleted ${counts(result)}.`,
  };
  return form(
    () => {},
    { class: "stack" },
    note("Pruning frees space. It deletes the earlier states of campaigns and facts that no version was trained on."),
    h("div", { class: "grid" }, keep.element),
    actions(actionButton("Prune", () => remove("prune", { keep_versions: keep.read() }, wording), { class: "danger" })),
  );
}
