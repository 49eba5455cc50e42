// Forecasts against what came, for a reader who is no statistician.

import { card, h, named, note } from "../../core/dom.js";
import { GREY, chart } from "../../parts/chart.js";
import { warnings } from "../../parts/notices.js";
import { bar, figures, table } from "../../parts/table.js";
import { measureOf } from "../../wording/measure.js";
import { capital, counted, day, duration, estimate, exact, interval, percent, some } from "../../wording/numbers.js";
import { RULES, lean } from "../../wording/verdicts.js";

const STANDINGS = {
  better: ["Better than simple rules", "good", "It beat the best of them by more than chance explains."],
  alike: ["Level with simple rules", "", "The gap to the best of them could be chance."],
  worse: ["Worse than a simple rule", "unusable", "It lost to the best of them by more than chance explains."],
};
const MOST_MISSES = 5;

/** What one cascade of a record is called. */
export const nounOf = ({ timeline }) => (timeline ? "period" : "campaign");

export function scoreCards(record, title, tested) {
  const { score } = record;
  return [
    summaryCard(record, title, tested),
    record.timeline && record.forecasts.length === score.cascades && overTimeCard(record),
    h("div", { class: "pair" }, scatterCard(record), score.rivals.length > 0 && rivalsCard(record)),
    h("div", { class: "pair" }, score.ranges.length > 0 && rangesCard(score), score.picks && picksCard(record)),
    missesCard(record),
  ];
}

function summaryCard(record, title, tested) {
  const { score } = record;
  const [word, kind, meaning] = STANDINGS[score.standing] ?? [];
  const widest = score.ranges.at(-1);
  return card(
    title,
    note(tested),
    word &&
      h(
        "div",
        { class: `verdict ${kind}`, role: "group", "aria-label": "Standing" },
        h("b", {}, word),
        h("p", {}, meaning),
      ),
    figures(
      [`${capital(nounOf(record))}s forecast`, exact(score.cascades), "each before its outcome was known"],
      [
        "Typical miss",
        estimate(score.absolute_error),
        `on an average of ${estimate(score.observed / score.cascades)} in ${measureOf(record)}`,
      ],
      [
        "Forecasts in total",
        lean(score.predicted_over_observed),
        `${estimate(score.predicted)} forecast, ${estimate(score.observed)} came`,
      ],
      widest && ["Ended in their range", percent(widest.held), `where ${percent(widest.level)} should`],
    ),
    warnings(record.warnings, record),
  );
}

function overTimeCard(record) {
  const dates = [...Map.groupBy(record.forecasts, ({ start }) => Date.parse(start))];
  const x = dates.map(([date]) => date);
  const summed = (name) => dates.map(([, periods]) => periods.reduce((sum, period) => sum + period[name], 0));
  // The ranges of several regions do not add up.
  const range = dates.length === record.forecasts.length && {
    lower: summed("outcome_lower"),
    upper: summed("outcome_upper"),
  };
  return card(
    "Forecast and outcome over time",
    chart({
      series: [
        { label: "Forecast", slot: 0, x, influence: summed("expected"), ...range },
        { label: "Came", slot: 1, solid: true, x, influence: summed("observed") },
      ],
      dates: true,
      description: "Each period's forecast and what came",
      yTitle: capital(measureOf(record)),
      xText: day,
    }),
    note("Each forecast knew the period's spend and context. ", range ? "The band is its 90% range." : "Regions are added up."),
  );
}

function scatterCard(record) {
  const { forecasts, score } = record;
  const outside = (one) =>
    one.outcome_lower !== null && (one.observed < one.outcome_lower || one.observed > one.outcome_upper);
  const dots = (label, slot, list) => ({
    label,
    slot,
    x: list.map((one) => one.expected),
    influence: list.map((one) => one.observed),
    dots: list.map((one) => one.cascade),
  });
  const top = 1.05 * Math.max(...forecasts.map((one) => one.expected));
  const series = [
    dots(
      score.ranges.length ? "In its range" : "A campaign",
      0,
      forecasts.filter((one) => !outside(one)),
    ),
    dots("Outside it", 1, forecasts.filter(outside)),
    { label: "Exactly right", slot: GREY, x: [0, top], influence: [0, top] },
  ];
  return card(
    "Forecast against outcome",
    chart({
      series: series.filter(({ x }) => x.length),
      description: `Each ${nounOf(record)}'s forecast against what came`,
      xTitle: "Forecast",
      yTitle: `${capital(measureOf(record))} that came`,
      xText: (x) => `Forecast ${estimate(x)}`,
    }),
    note(
      `Each dot is a ${nounOf(record)}. Above the line it did better than forecast.`,
      forecasts.length < score.cascades && ` These are ${exact(forecasts.length)} of them.`,
    ),
  );
}

function rivalsCard(record) {
  const { score } = record;
  const rows = [score, ...score.rivals];
  const worst = Math.max(...rows.map(({ deviance }) => deviance));
  const columns = [
    { title: "Forecast by", cell: ({ name }) => (name ? capital(RULES[name] ?? name) : h("b", {}, "The model")) },
    {
      title: "Penalty",
      cell: (row) => bar(row.deviance / worst, estimate(row.deviance), row.name ? "rival tiny" : "tiny"),
    },
    { title: "Typical miss", number: true, cell: (row) => estimate(row.absolute_error) },
  ];
  return card(
    "Beside simple rules",
    table("Simple rules", columns, rows),
    note(
      "Lower is better. The verdict goes by the penalty (the Poisson deviance), as the typical miss favours " +
        `forecasts that are too low. The rules learned from the same ${nounOf(record)}s.`,
    ),
  );
}

function rangesCard({ ranges }) {
  const share = (title, name) => ({ title, number: true, cell: (range) => percent(range[name]) });
  const columns = [
    { title: "Should hold", cell: ({ level }) => percent(level) },
    { title: "Held", cell: ({ held }) => bar(held, percent(held), "tiny") },
    share("Fell short", "below"),
    share("Did better", "above"),
  ];
  return card(
    "How often the ranges held",
    table("Ranges", columns, ranges),
    note("Each forecast came with ranges for the outcome. A range that holds too seldom is too sure of itself."),
  );
}

function picksCard({ score: { picks }, correction }) {
  const columns = [
    { title: "Source", cell: (pick) => [named(pick.source), h("small", {}, counted(pick.cascades, "campaign"))] },
    { title: "Promised", number: true, cell: ({ promised }) => estimate(promised) },
    { title: "Delivered", number: true, cell: ({ delivered }) => estimate(delivered) },
  ];
  const share = picks.delivered_over_promised;
  return card(
    "Promised and delivered",
    h(
      "p",
      {},
      `The ${counted(picks.cascades, "campaign")} with a best-ranked source promised ${estimate(picks.promised)} `,
      `and delivered ${estimate(picks.delivered)}${share === null ? "" : `, which is ${percent(share)}`}.`,
    ),
    picks.later_reach !== null &&
      h(
        "p",
        {},
        `Going by their later campaigns, a plan's picks reached ${estimate(picks.later_reach)}, `,
        `and as many sources with the best past averages ${estimate(picks.top_means_reach)}.`,
      ),
    table("Best-ranked sources", columns, picks.best),
    Math.abs(correction - 1) >= 0.01 &&
      note(`Allowing for chance, expect ${percent(correction)} of what today's best-ranked sources promise.`),
  );
}

function missesCard(record) {
  const { score, time_unit: unit } = record;
  const campaign = ({ cascade, start, t }) => [
    named(cascade),
    h("small", {}, `${start ? `${day(start)}, ` : ""}${duration(t, unit)}`),
  ];
  const forecast = (one) => [
    estimate(one.expected),
    one.outcome_lower !== null && h("small", {}, interval(one.outcome_lower, one.outcome_upper)),
  ];
  const columns = [
    { title: capital(nounOf(record)), cell: campaign },
    { title: "Forecast, and its range", number: true, cell: forecast },
    { title: "Came", number: true, cell: ({ observed }) => h("b", {}, estimate(observed)) },
    { title: "Sources", cell: (one) => named(some(one.sources, 3, one.source_count)) },
  ];
  return card("The largest misses", table("Misses", columns, score.misses.slice(0, MOST_MISSES)));
}
