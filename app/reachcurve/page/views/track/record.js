// Two track records: a replay of history, and a version against the campaigns stored since its training.

import { call, saveCsv } from "../../core/api.js";
import { clickDone } from "../../core/clicks.js";
import { actions, card, fill, h, linkButton, note, refill, stack } from "../../core/dom.js";
import { actionButton } from "../../parts/buttons.js";
import { form, numberField } from "../../parts/fields.js";
import { caution, failure, warnings } from "../../parts/notices.js";
import { isActive, progressOf } from "../../parts/progress.js";
import { table } from "../../parts/table.js";
import { sentence } from "../../wording/facts.js";
import { measureOf } from "../../wording/measure.js";
import { capital, day, duration, estimate, exact, moment } from "../../wording/numbers.js";
import { METHODS, lean } from "../../wording/verdicts.js";
import { nounOf, scoreCards } from "./score.js";

const FIRST_CUTS = 5;

export const hasDates = ({ dataset }) => dataset?.cascades_with.start > 1;

const downloadButton = (path, dataset) =>
  actionButton("Download the forecasts", () => saveCsv("forecasts", path, { query: { dataset, table: "forecasts" } }));

export async function replayView(context) {
  const { dataset, model, signal } = context;
  if (!hasDates(context)) return card("A replay needs dates", note("Add campaigns with the date on which each began."));
  const query = { dataset: dataset.name };
  const [status, result] = [h("div", { class: "stack", tabindex: -1 }), stack()];
  const { jobs } = await call("jobs", { query: { ...query, kind: "backtest", limit: 1 }, signal });
  const before = jobs[0]?.backtest.cuts;
  const cuts = numberField("Number of dates to go back to", {
    name: "cuts",
    whole: true,
    value: Number.isInteger(before) ? before : FIRST_CUTS,
    hint: "Each takes about as long as a training run.",
    expects: "Give a whole number from 1 to 50.",
  });
  const submit = actionButton("Replay history", start, { class: "primary", type: "submit" });

  async function start() {
    const { promote, ...settings } = model?.settings ?? {};
    follow(await call("backtest", { query, json: { ...settings, cuts: cuts.read() } }));
  }

  async function follow(job) {
    submit.disabled = true;
    jobs[0] = job;
    try {
      const ended = await progressOf(job, "Replay", status, signal);
      await showLatest();
      refill(status, failed(ended));
    } catch (error) {
      if (!signal.aborted) refill(status, failure(error));
    }
    submit.disabled = false;
  }

  async function showLatest() {
    const record = await call("backtest", { query, signal }).catch((error) => {
      if (error.code !== "no_backtest") throw error;
    });
    await clickDone();
    const none = jobs.length ? "No replay has succeeded yet." : "No replay has been run yet.";
    fill(result, record ? replayCards(record, context) : h("p", { class: "waiting" }, none));
  }

  await showLatest();
  if (jobs.some(isActive)) follow(jobs[0]);
  else fill(status, jobs.map(failed));
  const controls = form(
    () => {}, // Enter clicks the button
    { class: "card" },
    h("h2", {}, "Would it have been right?"),
    note(
      "A replay goes back to a date, learns only from what was known then, and forecasts what came next. ",
      model && `It trains with the settings of version ${model.version}, and makes no new version.`,
    ),
    cuts.element,
    actions(submit),
  );
  return h("div", { class: "split" }, controls, stack(status, result));
}

const failed = (job) => job.error && card("The latest replay failed", failure({ message: sentence(job.error) }));

/** A replay tests settings, not a version. These are the versions that were trained with the same. */
function versionsLike({ settings }, models) {
  const same = (value, name) => JSON.stringify(value ?? null) === JSON.stringify(settings[name] ?? null);
  return models.filter((model) =>
    Object.entries(model.settings).every(([name, value]) => name === "promote" || same(value, name)),
  );
}

function whatWasTested(record, alike) {
  const { method, horizon, population } = record.settings;
  const details = [
    `It forecast ${measureOf(record)} with the method “${METHODS[method]}”`,
    horizon && `a horizon of ${duration(horizon, record.time_unit)}`,
    population && `an audience of ${exact(population)}`,
  ];
  const versions = alike.map(({ version }) => version).toReversed();
  const whose = versions.length
    ? `version${versions.length > 1 ? "s" : ""} ${versions.join(", ")}`
    : "no present version";
  return `${details.filter(Boolean).join(", ")}. Those are the settings of ${whose}.`;
}

function replayCards(record, { dataset, models, model }) {
  const alike = versionsLike(record, models);
  const scored = (text) => (cut) => (cut.score ? text(cut.score) : "–");
  const columns = [
    { title: "Back to", cell: ({ date, skipped }) => [day(date), skipped && h("small", {}, sentence(skipped))] },
    { title: "Learned from", number: true, cell: (cut) => exact(cut.trained_on) },
    { title: "Tested on", number: true, cell: scored((score) => exact(score.cascades)) },
    { title: "Typical miss", number: true, cell: scored((score) => estimate(score.absolute_error)) },
    { title: "In total", number: true, cell: scored((score) => lean(score.predicted_over_observed)) },
  ];
  return [
    record.revision !== dataset.revision && caution("The data has changed since this replay", "Run it again."),
    model &&
      !alike.includes(model) &&
      caution(`This replay says nothing of version ${model.version}`, "It tested other settings. Run it again."),
    scoreCards(record, `Replay of ${moment(record.finished_at)}`, whatWasTested(record, alike)),
    card(
      `${capital(nounOf(record))}s by date`,
      table("Dates of the replay", columns, record.cuts),
      actions(downloadButton(`backtest/${record.job_id}`, dataset.name)),
    ),
  ];
}

export async function sinceView(context) {
  const { model, dataset, signal } = context;
  const path = `models/${model.version}/accuracy`;
  const record = await call(path, { query: { dataset: dataset.name }, signal });
  const title = `Version ${model.version} on the ${nounOf(record)}s stored since`;
  if (record.score) return [scoreCards(record, title), actions(downloadButton(path, dataset.name))];
  return card(
    title,
    h("p", {}, `There is no new ${nounOf(record)} to score yet. Add some to see how the version's forecasts held.`),
    warnings(
      record.warnings.filter(({ code }) => code !== "nothing_to_score"),
      model,
    ),
    actions(
      linkButton("Add data", context.link("data")),
      hasDates(context) && linkButton("Replay history instead", context.link("replay")),
    ),
  );
}
