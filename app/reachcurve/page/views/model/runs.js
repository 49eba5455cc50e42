// Training runs: following one, cancelling it, what came of it, and the recent ones.

import { call } from "../../core/api.js";
import { clickDone } from "../../core/clicks.js";
import { actions, announce, button, card, fill, h, linkButton, named, note, refill, stack } from "../../core/dom.js";
import { turns } from "../../core/latest.js";
import { failure } from "../../parts/notices.js";
import { isActive, progressOf } from "../../parts/progress.js";
import { table } from "../../parts/table.js";
import { verdict, verdictTag } from "../../parts/verdict.js";
import { sentence } from "../../wording/facts.js";
import { moment, some } from "../../wording/numbers.js";
import { nextSteps, standing, testFigures } from "./summary.js";

const SHOWN = 10;
const MOST_NAMED = 5;
const STATES = { queued: "Waiting", running: "Under way", succeeded: "Done", failed: "Failed", cancelled: "Cancelled" };
const RETRAINED = {
  promoted: "put in use",
  worse: "not used, as it tested worse",
  too_few_cascades: "not used, as too few campaigns could test it",
  superseded: "not used, as another version was put in use",
};
const READY =
  "Training learns from the data set as it is now, and tests itself on campaigns that it sets aside. Each run makes " +
  "a new version, and earlier ones are kept.";

/** `onActive` hears whether a run of this data set is under way. */
export async function runs(context, onActive) {
  const nextTurn = turns(context.signal);
  const [status, recent] = [h("div", { class: "stack", tabindex: -1 }), stack()];

  async function list(signal) {
    const { jobs } = await call("jobs", { query: { dataset: context.dataset.name, limit: SHOWN }, signal });
    fill(recent, jobs.length > 0 && recentCard(jobs, context, watch));
    onActive(jobs.some(isActive));
    return jobs;
  }

  /** Another run may be under way when this one ends. It is followed next, so that none makes a version unseen. */
  async function watch(job) {
    const signal = nextTurn();
    context.remember({ job: job.id });
    try {
      const [ended] = await Promise.all([progressOf(job, "Training", status, signal), list(signal)]);
      await context.reload();
      await clickDone();
      const other = (await list(signal)).find(isActive);
      if (other) return await watch(other);
      refill(status, outcome(ended, context));
      announce(status.querySelector("h2").textContent);
    } catch (error) {
      if (!signal.aborted) refill(status, failure(error), actions(button("Try again", () => watch(job))));
    }
  }

  function follow(job) {
    onActive(true);
    watch(job);
    status.focus();
  }

  const jobs = await list(context.signal);
  const asked = jobs.find(({ id }) => id === context.params.get("job"));
  const active = jobs.find(isActive);
  if (active) watch(active);
  else fill(status, asked ? outcome(asked, context) : card("Ready to train", note(READY)));
  return { elements: [status, recent], lastSettings: jobs.find((job) => !job.retraining)?.settings, follow };
}

const modelOf = (job, { models }) => models.find(({ job_id: id }) => id === job.id);

function outcome(job, context) {
  if (job.state === "cancelled") return card("Training was cancelled", note("This run made no version."));
  if (job.state === "failed") return card("Training failed", failure({ message: sentence(job.error) }));
  const model = modelOf(job, context);
  if (!model) return card(`Version ${job.model_version} was deleted`);
  return card(
    `Version ${model.version} is trained`,
    standing(model, context),
    verdict(model),
    testFigures(model),
    distrusted(model),
    actions(
      nextSteps(model, context),
      linkButton("Read the report", context.linkWith(model, "report")),
      context.models.length > 1 && linkButton("Compare versions", context.link("versions", {})),
    ),
  );
}

function distrusted({ unusual_cascades: unusual }) {
  const ids = unusual.map(({ cascade }) => cascade);
  return ids.length > 0 && note("It distrusted ", named(some(ids, MOST_NAMED)), ". The report says why.");
}

function recentCard(jobs, context, watch) {
  function result(job) {
    if (isActive(job)) return button("Follow", () => watch(job), { class: "small" });
    if (job.error) return sentence(job.error);
    const model = modelOf(job, context);
    if (!model) return job.model_version && `Version ${job.model_version}, since deleted`;
    return [
      h("a", { class: "tight", href: context.linkWith(model, "report") }, `Version ${model.version}`),
      verdictTag(model),
      model.promoted && h("span", { class: "tag" }, "In use"),
      job.retraining && h("small", {}, `Automatic; ${RETRAINED[job.retraining.outcome] ?? "not used"}`),
    ];
  }
  const columns = [
    { title: "Started", cell: (job) => moment(job.created_at) },
    { title: "State", cell: (job) => STATES[job.state] },
    { title: "Result", cell: result },
  ];
  return card("Recent runs", table("Recent runs", columns, jobs));
}
