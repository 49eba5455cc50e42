// A plan as the page shows it: the figures with their warnings first, then what explains them.

import { actions, announce, button, card, h, named, note } from "../../core/dom.js";
import { warnings } from "../../parts/notices.js";
import { outlookCard, outlookFigures, trackLink } from "../../parts/outlook.js";
import { later } from "../../parts/panel.js";
import { neverRan } from "../../parts/picker.js";
import { bar, figures, table } from "../../parts/table.js";
import { termsText } from "../../parts/terms.js";
import { accuracyNote } from "../../parts/verdict.js";
import { counted, duration, estimate, exact } from "../../wording/numbers.js";
import { certificate, whyItStops } from "./certificate.js";
import { frontierCard } from "./frontier.js";
import { overlapCard } from "./overlap.js";
import { reasonCard } from "./reasons.js";

const SAID_ELSEWHERE = ["overlap_cut", "compared_by_size", "no_rivals"]; // by the overlap's note, and by the certificate

/** `wanted` has the fields of the request, and `priced` is the table of costs as read, or null. */
export async function answer(context, wanted, priced, edits, signal) {
  const own = wanted.sources !== undefined;
  const path = own ? "seeds/evaluate" : "seeds";
  const json = { ...wanted, costs: priced?.costs, unpriced: "exclude" };
  const plan = await context.ask(path, { json, signal });
  const byCost = own ? plan.compared_by === "cost" : Boolean(priced) && wanted.k === undefined;
  const asked = { ...json, own, priced, byCost };
  return {
    download: { name: "plan", path, json },
    report: !own && { ...json, decision: "plan" },
    draw: (signal) => draw(context, plan, asked, edits, signal),
  };
}

function draw(context, plan, asked, edits, signal) {
  const { model } = context;
  const sources = plan.seeds.map(({ source }) => source);
  const reasons = (plan.explanations ?? []).map((explanation) => reasonCard(context, plan, explanation, signal));
  if (!sources.length) return [summaryCard(context, plan, asked), reasons];

  async function overlap(signal) {
    const { amounts, delays } = asked;
    const json = { t: plan.t, amounts, delays, sources, candidates: sources, additions: 0 };
    return overlapCard(asked.own ? plan : await context.ask("seeds/evaluate", { json, signal }), model);
  }
  return [
    summaryCard(context, plan, asked),
    reasons,
    asked.own && additionsCard(plan, asked, edits),
    h(
      "div",
      { class: "pair" },
      outlookCard(plan, model),
      later(signal, (signal) => frontierCard(context, plan, asked, edits, signal)),
    ),
    sources.length > 1 && later(signal, overlap),
  ];
}

function summaryCard(context, plan, asked) {
  const { model } = context;
  const outlook = outlookFigures(plan);
  announce(`${counted(plan.seeds.length, "source")}. ${outlook[0][0]}: ${estimate(plan.influence)}.`);
  const concerns = [...(asked.priced?.warnings ?? []), ...plan.warnings];
  return card(
    asked.own ? "Your plan" : "The plan",
    figures(
      ...outlook,
      spending(plan, asked),
      asked.own && asked.target !== undefined && timeToTarget(plan, asked),
      certificate(model, plan, asked),
    ),
    warnings(
      concerns.filter(({ code }) => !SAID_ELSEWHERE.includes(code)),
      model,
    ),
    plan.seeds.length > 0 && table("Sources of the plan", seedColumns(plan, asked), plan.seeds),
    plan.trials && h("p", {}, plan.trials.message),
    note(whyItStops(plan)),
    accuracyNote(model),
    plan.seeds.length > 0 &&
      actions(
        trackLink(
          context,
          plan.seeds.map(({ source }) => source),
          asked,
          plan.t,
        ),
      ),
  );
}

function spending({ seeds, cost, budget_left: left }, { priced }) {
  if (!priced) return ["Sources", exact(seeds.length)];
  const remark = `for ${counted(seeds.length, "source")}${left == null ? "" : `, with ${exact(left)} left`}`;
  return ["Cost", cost === null ? "Unknown" : exact(cost), remark];
}

function timeToTarget({ time_to_target: when, time_unit: unit }, { target }) {
  return [`Time to reach ${exact(target)}`, when === null ? "Not reached" : duration(when, unit)];
}

const costColumn = { title: "Cost", number: true, cell: ({ cost }) => (cost === null ? "–" : exact(cost)) };

function seedColumns(plan, { own, priced }) {
  const largest = Math.max(...plan.seeds.map(({ gain }) => gain));
  const tag = (text) => h("span", { class: "tag" }, text);
  const role = ({ included, trial }) => (trial ? tag("trial") : included && !own && tag("included"));
  const terms = (seed) => h("small", {}, termsText(seed, plan.time_unit));
  return [
    {
      title: "Source",
      cell: (seed) => [h("b", {}, named(seed.source)), role(seed), neverRan(seed.cascades), terms(seed)],
    },
    { title: "Adds to those above", cell: ({ gain }) => bar(gain / largest, estimate(gain)) },
    priced && costColumn,
    { title: "Alone", number: true, cell: ({ alone }) => estimate(alone) },
    { title: "Lost if dropped", number: true, cell: (seed) => estimate(seed.loss_if_dropped) },
    { title: "Past campaigns", number: true, cell: ({ cascades }) => exact(cascades) },
  ];
}

function additionsCard({ additions, seeds, considered }, { priced }, edits) {
  const add = (source) => button("Add", () => edits.add(source), { "aria-label": `Add ${source}`, class: "small" });
  const columns = [
    { title: "Source", cell: ({ source }) => named(source) },
    { title: "Would add", number: true, cell: ({ gain }) => estimate(gain) },
    priced && costColumn,
    { title: "Try it", cell: ({ source }) => add(source) },
  ];
  const none =
    considered > seeds.length ? "No other source would add a thousandth to it." : "No other source is on offer.";
  return card("What to add next", additions.length ? table("Additions", columns, additions) : note(none));
}
