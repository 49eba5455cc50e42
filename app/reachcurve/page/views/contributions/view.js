// Contributions: what the sources brought, beside what would have come anyway.

import { announce, card, h, note } from "../../core/dom.js";
import { askingView } from "../../parts/asking.js";
import { dateField, field, regionField, select } from "../../parts/fields.js";
import { failure, warnings } from "../../parts/notices.js";
import { figures } from "../../parts/table.js";
import { hasSpend, measureOf } from "../../wording/measure.js";
import { capital, day, estimate, parts, percent, wallClock } from "../../wording/numbers.js";
import { ABOUT_THE_COMING, NO_RANGE, aQuarterAhead, forecastOf } from "./coming.js";
import { layersChart } from "./layers.js";
import { returnsCard } from "./returns.js";

const PATH = "contributions";
const SPENDS = [
  ["usual", "At the usual spend"],
  ["best", "At the best split of that money"],
  ["none", "Do not show them"],
];

export function contributionsView(context) {
  const { model, params } = context;
  const dated = model.data.cascades_with_start > 0;
  const start = dateField("From", { name: "start", value: params.get("start") });
  const end = dateField("Up to", { name: "end", value: params.get("end"), hint: "The first day that does not count." });
  const region = regionField(context);
  const spend = model.fitted.timeline && hasSpend(model) && select(SPENDS, params.get("coming"));
  const read = () => ({ start: start.read(), end: end.read(), region: region.read() });

  async function ask(signal) {
    const query = { ...read(), by: dated ? "period" : "total" };
    const ahead = spend && spend.value !== "none" && !query.end;
    const [answer, coming] = await Promise.all([
      context.ask(PATH, { query, signal }).catch((error) => {
        if (error.status !== 413) throw error;
        return context.ask(PATH, { query: Object.assign(query, { by: "total" }), signal });
      }),
      ahead && comingPeriods(context, query.region, spend.value, signal).catch((error) => ({ error })),
    ]);
    return { draw: () => draw(answer, coming, model), download: { name: "contributions", path: PATH, query } };
  }
  return askingView(context, {
    controls: [
      h("h2", {}, "What did the sources bring?"),
      dated ? [start.element, end.element] : note("Over all campaigns that this version learned from."),
      region.element,
      spend && field("The coming periods", spend),
    ],
    state: () => ({ ...read(), coming: spend?.value }),
    ask,
    downloadLabel: "Download the contributions",
  });
}

async function comingPeriods(context, region, spend, signal) {
  const split = await context.ask("allocation", { json: { end: aQuarterAhead(context.model), region }, signal });
  return forecastOf(context, (spend === "best" ? split : split.usual).schedule, { signal });
}

function draw(answer, coming, model) {
  const { start, end, observed, fitted, baseline, shared, periods } = answer;
  const [fromSources, anyway] = parts([fitted - baseline, baseline]);
  const share = (part) => `${percent(fitted && part / fitted)} of what the model expects`;
  const forecast = coming?.x && coming;
  announce(`The sources brought ${fromSources} of ${estimate(fitted)}.`);
  return [
    card(
      `${capital(measureOf(model))}${start ? ` from ${day(wallClock(start))} up to ${day(wallClock(end))}` : " of all campaigns"}`,
      figures(
        ["What came", estimate(observed), `The model expects ${estimate(fitted)}.`],
        [
          "From the sources",
          fromSources,
          `${share(fitted - baseline)}.${shared > 0 ? ` Several would each have brought ${estimate(shared)} of it.` : ""}`,
        ],
        baseline > 0 && ["Would have come anyway", anyway, `${share(baseline)}.`],
      ),
      warnings(answer.warnings, model),
      periods?.length > 1 && layersChart(answer, forecast),
      forecast &&
        note(
          ABOUT_THE_COMING,
          answer.sources.some(({ amount }) => amount === null) &&
            " Sources without recorded spend are taken to be off.",
          !forecast.range && NO_RANGE,
        ),
      coming?.error && failure(coming.error),
    ),
    returnsCard(answer, model),
  ];
}
