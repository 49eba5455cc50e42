// A plan as the page shows it: the figures with their warnings first, then what explains them.

import { call } from "../../core/api.js";
import { actions, announce, button, card, h, named, note } from "../../core/dom.js";
import { counted, duration, estimate, exact, interval } from "../../core/words.js";
import { csvButton, shareButton } from "../../parts/buttons.js";
import { timeChart } from "../../parts/chart.js";
import { warnings } from "../../parts/notices.js";
import { later } from "../../parts/panel.js";
import { bar, figures, table } from "../../parts/table.js";
import { certificate, whyItStops } from "./certificate.js";
import { frontierCard } from "./frontier.js";
import { overlapCard } from "./overlap.js";

/** Where money decides, only sources with a cost can be picked. */
function offerOf({ t, exclude, k }, priced) {
  const offer = { t, exclude, costs: priced?.costs };
  if (!priced || k !== undefined) return offer;
  return { ...offer, candidates: Object.keys(priced.costs), unknown: "ignore" };
}

export async function answer(context, wanted, priced, edits) {
  const { scope, signal, model, dataset } = context;
  const own = wanted.sources !== undefined;
  const offer = offerOf(wanted, priced);
  const path = own ? "seeds/evaluate" : "seeds";
  const request = { query: scope, json: { ...wanted, ...offer } };
  const plan = await call(path, { ...request, signal });
  const sources = plan.seeds.map(({ source }) => source);
  const headline = `${counted(sources.length, "source")}, ${estimate(plan.influence)} responses within ${duration(plan.t, plan.time_unit)}`;
  announce(headline);

  const summary = card(
    own ? "Your plan" : "The plan",
    figures(
      [
        `Responses within ${duration(plan.t, plan.time_unit)}`,
        estimate(plan.influence),
        `90% interval: ${interval(plan.lower, plan.upper)}`,
      ],
      spending(plan, priced),
      own && wanted.target !== undefined && timeToTarget(plan, wanted.target),
      sources.length > 0 && certificate(plan, priced),
    ),
    warnings([...(priced?.warnings ?? []), ...plan.warnings.filter(({ code }) => code !== "overlap_cut")]), // the map says so
    sources.length > 0 && table("Sources of the plan", seedColumns(plan, priced), plan.seeds),
    note(
      whyItStops(plan),
      offer.candidates && "Only sources with a cost were considered. ",
      model.data.revision !== dataset.revision && `The data has changed since version ${model.version} was trained. `,
      "All figures are the model's estimates of an average campaign.",
    ),
    actions(csvButton("Download the plan", "plan", path, request), shareButton(scope)),
  );
  if (!sources.length) return summary;

  const overlap = async (signal) => {
    const json = { t: plan.t, sources, candidates: sources, additions: 0 };
    return overlapCard(own ? plan : await call("seeds/evaluate", { query: scope, json, signal }), model);
  };
  const series = { ...plan.curve, x: plan.curve.t, slot: 0, label: "The plan" };
  return [
    summary,
    h(
      "div",
      { class: "pair" },
      card(
        "Responses over time",
        timeChart([series], plan.time_unit, plan.t),
        note("The band is a 90% interval for the average."),
      ),
      own
        ? additionsCard(plan, priced, edits)
        : later(signal, (signal) => frontierCard({ scope, signal }, plan, wanted, offer, edits)),
    ),
    sources.length > 1 && later(signal, overlap),
  ];
}

function spending({ seeds, cost, budget_left: left }, priced) {
  if (!priced) return ["Sources", exact(seeds.length)];
  const remark = `for ${counted(seeds.length, "source")}${left == null ? "" : `, with ${exact(left)} left`}`;
  return ["Cost", cost === null ? "Unknown" : exact(cost), remark];
}

function timeToTarget({ time_to_target: when, time_unit: unit }, target) {
  return [`Time to ${exact(target)} responses`, when === null ? "Not reached" : duration(when, unit)];
}

const costColumn = { title: "Cost", number: true, cell: ({ cost }) => (cost === null ? "–" : exact(cost)) };

function seedColumns(plan, priced) {
  const largest = Math.max(...plan.seeds.map(({ gain }) => gain));
  const picked = "stop_reason" in plan;
  return [
    {
      title: "Source",
      cell: (seed) => [
        h("b", {}, named(seed.source)),
        picked && seed.included && h("span", { class: "tag" }, "included"),
      ],
    },
    { title: "Adds to those above", cell: ({ gain }) => bar(gain / largest, estimate(gain)) },
    priced && costColumn,
    { title: "Alone", number: true, cell: ({ alone }) => estimate(alone) },
    { title: "Lost if dropped", number: true, cell: (seed) => estimate(seed.loss_if_dropped) },
    { title: "Past cascades", number: true, cell: ({ cascades }) => exact(cascades) },
  ];
}

function additionsCard({ additions }, priced, edits) {
  const columns = [
    { title: "Source", cell: ({ source }) => named(source) },
    { title: "Would add", number: true, cell: ({ gain }) => estimate(gain) },
    priced && costColumn,
    {
      title: "Try it",
      cell: ({ source }) => button("Add", () => edits.add(source), { "aria-label": `Add ${source}`, class: "small" }),
    },
  ];
  return card(
    "What to add next",
    additions.length ? table("Additions", columns, additions) : note("No other source would add anything."),
  );
}
