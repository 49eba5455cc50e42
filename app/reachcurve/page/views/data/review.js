// Reviewing a file: a dry run that follows every edit, questions for whatever is open, and only then the upload.

import { addressOf, go } from "../../core/address.js";
import { call } from "../../core/api.js";
import { actions, announce, button, fill, h, note } from "../../core/dom.js";
import { actionButton } from "../../parts/buttons.js";
import { edited, form, placeError } from "../../parts/fields.js";
import { failure } from "../../parts/notices.js";
import { panel } from "../../parts/panel.js";
import { question, questionsOf } from "../../parts/questions.js";
import { counted } from "../../wording/numbers.js";
import { mayPass } from "../../wording/problems.js";
import { SETTINGS } from "../../wording/reading.js";
import { formatOf, proposalFor } from "./answers.js";
import { bodyOf } from "./body.js";
import { changes } from "./changes.js";
import { columnsTable } from "./columns.js";
import { preview } from "./preview.js";
import { settings } from "./settings.js";

const NO_SOURCES =
  "If each row is someone who acted, give their column the role “Who acted”. The earliest are then the sources.";

const ownQuestion = (parameter) => ({ code: parameter, parameter, choices: Object.keys(SETTINGS[parameter].choices) });

const isRepeat = ({ code }) => code === "repeated_id";
const tableOf = ({ glimpse, layout } = {}) => ({ glimpse, layout: layout ?? {} });

/** The server tells of a missing unit only once it has read the file. The page asks with the other questions. */
const lacksUnit = (layout) =>
  !(
    layout.time_unit ||
    layout.units?.[layout.time_column] ||
    layout.unit_column ||
    layout.count_column ||
    layout.node_column
  );

/** A refusal is shown with the table too, as another role for a column may be the way out. */
function refused(error, query) {
  if (mayPass(error)) throw error;
  const [table, open] = [tableOf(error.body), questionsOf(error)];
  if (!open.length) return { ...table, open, error };
  const askedAlready = open.some(({ parameter }) => parameter === "time_unit");
  const unit = query.new_dataset && table.glimpse && lacksUnit(table.layout) && !askedAlready;
  return { ...table, open: unit ? [...open, ownQuestion("time_unit")] : open };
}

/** `upload` has the `file`, any table of `campaigns` to join, the user's `answers` and the `destination`. It learns if it is `refused`. */
export function review(upload, signal) {
  const { answers, destination } = upload;
  const { body, headers } = bodyOf(upload);
  const element = form(() => {}, { class: "stack" });
  const reading = settings(answers);
  const submit = actionButton("Store and continue", store, { class: "primary", hidden: true });
  const trial = panel(signal, { ask: dryRun, draw, form: element, label: "Preview" });
  let shown;

  /** The `glimpse` and `layout` of a table, with the `open` questions, or an `error`, or else what was `found`. */
  async function dryRun(signal) {
    const query = { ...answers.said };
    if (!query.format) return { layout: {}, open: [ownQuestion("format")] };
    if (upload.campaigns && query.format === formatOf(upload.file.name)) delete query.format; // each file's name tells its own
    try {
      Object.assign(query, destination.read());
      const found = await call("cascades", { query: { ...query, dry_run: true }, body, headers, signal });
      const unitless = found.warnings.some(({ code }) => code === "time_unit_assumed");
      if (unitless) return { ...tableOf(found), open: [ownQuestion("time_unit")] };
      // With one key for this preview, a second try after a lost answer stores nothing twice.
      return { ...tableOf(found), open: [], found, query, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
    } catch (error) {
      return refused(error, query);
    }
  }

  function draw(result) {
    const { glimpse, layout, open, found, error, query } = (shown = result);
    upload.refused = Boolean(error) || open.some(({ parameter }) => parameter === "leave_out");
    reading.show({ glimpse, layout, dated: found?.first_cascades.some(({ start }) => start) });
    if (error?.arguments?.terms || error?.status === 422) reading.element.open = true; // the way out may be another setting
    submit.hidden = !found?.accepted;
    const merges = query?.on_conflict === "merge";
    submit.textContent = found?.replaced
      ? `${merges ? "Update" : "Replace"} ${counted(found.replaced, "campaign")} and continue`
      : "Store and continue";
    if (found) announce(`The file holds ${counted(found.cascades, "campaign")}.`);
    if (open.length) announce(`There ${open.length > 1 ? "are questions" : "is a question"} about the file.`);
    return [
      glimpse && columnsTable(glimpse, layout, open, (column, role) => answers.assign(column, role, layout)),
      questions(open, layout),
      error && !placeError(element, error) && failure(error),
      found && [preview(found), changes(found, { merges })],
    ];
  }

  function questions(open, layout) {
    const all = answers.questions(open).map(({ asked, answer }) => {
      const settle = (value) => answers.settle(asked, value, layout);
      return question(asked, settle, { answer, layout, proposal: proposalFor(asked) });
    });
    const likely = open.filter((asked) => proposalFor(asked) !== undefined);
    function accept() {
      likely.forEach((asked) => answers.settle(asked, proposalFor(asked), layout));
      edited(element);
    }
    return (
      all.length > 0 && [
        h("h3", {}, open.length ? `${counted(open.length, "question")} to answer` : "Your answers"),
        h("div", { class: "questions" }, all),
        open.some(({ parameter }) => parameter === "source_column") && note(NO_SOURCES),
        likely.length > 1 && actions(button("Take the likely answers", accept)),
      ]
    );
  }

  /** A click just after an edit stores the file as edited. But it changes stored campaigns only if that very change was in sight. */
  async function store() {
    const seen = shown;
    const now = await trial.current();
    if (!now?.found?.accepted || (now.found.replaced > 0 && now !== seen)) return;
    const unseen = now.query.on_conflict === "replace" && !now.found.replaced && !now.found.warnings.some(isRepeat);
    const query = unseen ? { ...now.query, on_conflict: "error" } : now.query; // one that was stored meanwhile stays
    await call("cascades", { query, body, headers: { ...headers, "Idempotency-Key": now.key } });
    if (!signal.aborted) go(addressOf("train", { dataset: now.found.dataset }));
  }

  return fill(element, destination.element, trial.element, reading.element, actions(submit));
}
