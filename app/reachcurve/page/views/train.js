// Train: start a job, follow it, and cancel it.

import { call } from "../core/api.js";
import { actions, announce, button, card, fill, folded, h, named, note } from "../core/dom.js";
import { pause, turns } from "../core/latest.js";
import { counted, moment, percent } from "../core/words.js";
import { actionButton } from "../parts/buttons.js";
import { checkbox, field, form, numberIn, numberInput, select } from "../parts/fields.js";
import { failure, warnings } from "../parts/notices.js";
import { BASELINE, report } from "../parts/report.js";
import { table } from "../parts/table.js";

const POLL_MILLISECONDS = 400;
const RETRY_MILLISECONDS = 2000;
const METHODS = [
  ["auto", "Automatic: what tests best"],
  ["segments", "Audience segments"],
  ["tcoverage", "TCoverage, as in the paper"],
];
const HOLDOUTS = [
  ["random", "Cascades drawn at random"],
  ["date", "The latest quarter of cascades"],
];
const STATES = {
  queued: "Under way",
  running: "Under way",
  succeeded: "Done",
  failed: "Failed",
  cancelled: "Cancelled",
};
const RETRAINED = {
  promoted: "put in use",
  worse: "not used, as it tested worse",
  too_few_cascades: "not used, as too few cascades could test it",
  superseded: "not used, as another version was promoted",
};

const isActive = (job) => job.state === "queued" || job.state === "running";

export async function trainView(context) {
  const query = { dataset: context.dataset.name };
  const nextTurn = turns(context.signal);
  const status = h("div", { class: "stack", tabindex: -1 });
  const history = h("div", { class: "stack" });

  async function listJobs(signal) {
    const { jobs } = await call("jobs", { query: { ...query, limit: 10 }, signal });
    fill(history, jobs.length > 0 && historyCard(jobs, watch));
    return jobs;
  }

  async function watch(job) {
    const signal = nextTurn();
    context.remember({ job: job.id });
    try {
      await listJobs(signal);
      const ended = await follow(job, status, signal);
      await Promise.all([context.refresh(), listJobs(signal)]);
      const hadFocus = status.contains(document.activeElement);
      fill(status, outcome(ended, context));
      announce(status.querySelector("h2").textContent);
      if (hadFocus) status.focus({ preventScroll: true });
    } catch (error) {
      if (!signal.aborted) fill(status, failure(error));
    }
  }

  async function start(json) {
    watch(await call("train", { query, json }));
    status.focus();
  }

  const jobs = await listJobs(context.signal);
  const current = jobs.find(isActive) ?? jobs.find(({ id }) => id === context.params.get("job"));
  if (current) watch(current);
  else
    fill(
      status,
      card(
        "Ready to train",
        note(
          "Training learns from the data set as it is now, and tests itself on cascades that it holds out. Each run makes a new version; earlier ones are kept.",
        ),
      ),
    );
  return h("div", { class: "split" }, settingsForm(context, start), h("div", { class: "stack" }, status, history));
}

function settingsForm({ dataset, model }, start) {
  const before = model?.settings ?? {};
  const horizon = numberInput(before.horizon, { placeholder: "From the data" });
  const population = numberInput(before.population, { min: 1, placeholder: "Unknown" });
  const method = select(METHODS, before.method);
  const holdout = select(HOLDOUTS, before.holdout);
  const promote = checkbox("Put the new version in use", true);
  const settings = () => ({
    horizon: numberIn(horizon),
    population: numberIn(population),
    method: method.value,
    holdout: holdout.value,
    promote: promote.input.checked,
  });
  const submit = actionButton("Train", async () => element.checkValidity() && start(settings()), {
    class: "primary",
    type: "submit",
  });
  const element = form(
    () => {},
    { class: "card" },
    h("h2", {}, "Train a model"),
    note(
      "“",
      named(dataset.name),
      `” has ${counted(dataset.cascades, "cascade")} and ${counted(dataset.sources, "source")}.`,
    ),
    field(`Horizon (${dataset.time_unit})`, horizon, "Optional. The longest deadline that you will ask about."),
    field("Audience size", population, "Optional. How many could respond at all."),
    folded(
      "More settings",
      h(
        "div",
        { class: "stack" },
        field("Method", method),
        field("Test on", holdout, "The latest quarter needs start dates."),
        promote.element,
      ),
    ),
    actions(submit),
  );
  return element;
}

/** Show the job's progress until it ends. The server may be away for a while: the job outlives that. */
async function follow(job, status, signal) {
  const progress = h("progress", { max: 1, "aria-label": "Training progress" });
  const text = h("p");
  const cancel = actionButton("Cancel", () => call(`jobs/${job.id}/cancel`, { method: "POST" }));
  if (isActive(job))
    fill(status, card("Training", progress, text, actions(cancel, note("It goes on if you leave this page."))));
  while (isActive(job)) {
    if (job.state === "running") progress.value = job.progress;
    text.textContent = job.state === "running" ? `${percent(job.progress)} done` : "Waiting for its turn…";
    await pause(POLL_MILLISECONDS, signal);
    try {
      job = await call(`jobs/${job.id}`, { signal });
    } catch (error) {
      if (!(error.status === 0 || error.status >= 500)) throw error;
      text.textContent = "The server is not answering. Trying again…";
      await pause(RETRY_MILLISECONDS, signal);
    }
  }
  return job;
}

function outcome(job, { models, link }) {
  if (job.state === "cancelled") return card("Training was cancelled", note("No version was made."));
  if (job.state === "failed") return card("Training failed", failure({ message: job.error }));
  const model = models.find(({ version }) => version === job.model_version);
  if (!model) return card(`Version ${job.model_version} was deleted`);
  const to = (view, text, kind = "") =>
    h("a", { class: `button ${kind}`, href: link(view, { model: model.promoted ? null : model.version }) }, text);
  return card(
    `Version ${model.version} is ready`,
    report(model),
    warnings(job.warnings, model.warnings),
    model.held_out && note(BASELINE),
    actions(
      to("plan", "Make a plan", "primary"),
      to("curves", "See curves"),
      models.length > 1 && to("versions", "Compare versions"),
    ),
  );
}

function historyCard(jobs, watch) {
  function result(job) {
    if (isActive(job)) return button("Follow", () => watch(job), { class: "small" });
    if (!job.model_version) return job.error;
    return [
      `Version ${job.model_version}`,
      job.retraining && h("small", {}, `Automatic; ${RETRAINED[job.retraining.outcome]}`),
    ];
  }
  const columns = [
    { title: "Started", cell: (job) => moment(job.created_at) },
    { title: "State", cell: (job) => STATES[job.state] },
    { title: "Result", cell: result },
  ];
  return card("Recent runs", table("Recent runs", columns, jobs));
}
