// Removing data for good: erasing people and campaigns, and pruning what no version needs.

import { go } from "../../core/address.js";
import { Mistake, call } from "../../core/api.js";
import { actions, card, fill, h, named, note, stack } from "../../core/dom.js";
import { actionButton } from "../../parts/buttons.js";
import { field, form, numberField } from "../../parts/fields.js";
import { warnings } from "../../parts/notices.js";
import { counted, some } from "../../wording/numbers.js";

const MOST_NAMED = 12;

let justDone; // a removal draws the view anew, which then shows what became of it

export function removalCard(context) {
  const outcome = fill(h("div", { class: "stack", role: "status" }), justDone);
  justDone = undefined;

  /** A dry run comes first, so that the question says what would go. */
  async function remove(path, json, { question, done }) {
    const send = (more) => call(path, { query: { dataset: context.dataset.name, ...more }, json });
    fill(outcome);
    if (!confirm(`${question(await send({ dry_run: true }))} This cannot be undone.`)) return;
    const result = await send();
    if (context.signal.aborted) return;
    justDone = [done(result), warnings(result.warnings)];
    go(location.hash);
  }
  return card("Remove data for good", stack(erasing(remove), pruning(remove), outcome));
}

function idsField(label, name) {
  const area = h("textarea", { rows: 2, spellcheck: "false", autocomplete: "off" });
  const element = field(label, area, { name, hint: "One a line, exactly as in your files." });
  return { element, read: () => area.value.split("\n").filter((line) => line.trim()) };
}

function erasing(remove) {
  const people = idsField("Responders to erase", "responders");
  const campaigns = idsField("Campaigns to erase", "cascades");
  const counts = (result) =>
    `${counted(result.erased_responders, "responder")} and ${counted(result.erased_cascades, "campaign")}`;
  const missing = ({ not_found: ids }, shown = String) =>
    ids.length ? [" Not found: ", shown(some(ids, MOST_NAMED)), "."] : [];
  const wording = {
    question: (result) => `Erase ${counts(result)}?${missing(result).join("")}`,
    done: (result) => h("p", {}, `Erased ${counts(result)}.`, missing(result, named)),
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
      "Erasing takes a responder's name, or a whole campaign, out of the data, its earlier states and every version. " +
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
    done: (result) => h("p", {}, `Deleted ${counts(result)}.`),
  };
  return form(
    () => {},
    { class: "stack" },
    note("Pruning frees space. It deletes the earlier states of campaigns and facts that no version was trained on."),
    h("div", { class: "grid" }, keep.element),
    actions(actionButton("Prune", () => remove("prune", { keep_versions: keep.read() }, wording), { class: "danger" })),
  );
}
