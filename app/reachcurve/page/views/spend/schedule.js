// A split for dates: when and where to spend, and what the periods are expected to bring.

import { card, folded, named, note, tight } from "../../core/dom.js";
import { later } from "../../parts/panel.js";
import { table } from "../../parts/table.js";
import { measureOf } from "../../wording/measure.js";
import { capital, day, estimate, interval, parts, wallClock } from "../../wording/numbers.js";
import { GREY } from "../../parts/chart.js";
import { ABOUT_THE_COMING, NO_RANGE, forecastOf } from "../contributions/coming.js";
import { overTime, slotsOf, sourceLayers, stacked } from "../contributions/layers.js";

const MOST_COLUMNS = 12;

export function scheduleFigures(split, asked) {
  const { influence, lower, upper, baseline, cost } = split;
  const anyway = baseline === null ? "" : ` It is on top of ${estimate(baseline)} that would come anyway.`;
  return [
    asked.budget === undefined &&
      asked.target === undefined && ["Cost", estimate(cost), !asked.own && "As much as usual."],
    [
      `${capital(measureOf(split))} added, carry-over included`,
      estimate(influence),
      `90% interval: ${interval(lower, upper)}.${anyway}`,
    ],
  ];
}

/** Each source's amounts, summed over the periods that have the same key. */
function summedBy(key, schedule, sources) {
  return [...Map.groupBy(schedule, key)].map(([name, periods]) => ({
    name,
    amounts: sources.map((source) => periods.reduce((sum, { amounts }) => sum + amounts[source], 0)),
  }));
}

function amountsTable(label, first, rows, sources) {
  const column = (source, index) => {
    const texts = parts(rows.map(({ amounts }) => amounts[index]));
    return { title: source, heading: tight(named(source)), number: true, cell: (_, row) => texts[row] };
  };
  return table(label, [first, ...sources.slice(0, MOST_COLUMNS).map(column)], rows);
}

export function scheduleCard({ schedule, shares }) {
  const running = shares.filter(({ amount }) => amount > 0);
  const sources = running.map(({ source }) => source);
  const periods = summedBy(({ start }) => wallClock(start), schedule, sources);
  const regions = summedBy(({ region }) => region, schedule, sources);
  const costs = ({ amounts }) => running.map(({ source, cost, amount }, at) => [source, (amounts[at] * cost) / amount]);
  const layers = stacked(
    periods.map(({ name }) => name),
    sourceLayers(slotsOf({ sources: running }), periods, costs),
  );
  return card(
    "When to spend",
    periods.length > 1 &&
      layers.length > 0 &&
      overTime({
        series: layers,
        description: "The spend of each period, by source",
        yTitle: "Spend in a period",
        low: true,
      }),
    amountsTable("The schedule", { title: "From", cell: ({ name }) => tight(day(name)) }, periods, sources),
    regions.length > 1 &&
      folded(
        "By region",
        amountsTable("By region", { title: "Region", cell: ({ name }) => named(name ?? "–") }, regions, sources),
      ),
    note(
      "More goes to the periods in which it is expected to bring more.",
      (regions.length > 1 || sources.length > MOST_COLUMNS) &&
        " The download has every source's amount in each period and region.",
    ),
  );
}

export function comingCard(context, split, { delays }, parent) {
  const what = capital(measureOf(split));
  async function content(signal) {
    const [planned, present] = await Promise.all(
      [split, split.own ?? split.usual].map(({ schedule }) => forecastOf(context, schedule, { delays, signal })),
    );
    const { x, range } = planned;
    const series = [
      { label: "Proposed", slot: 0, x, influence: planned.expected, wide: range },
      { label: split.own ? "Your split" : "Usual mix", slot: GREY, x, influence: present.expected },
    ];
    return [
      overTime({ series, ticks: 3, description: `${what} expected in each period`, yTitle: `${what} in all` }),
      note(ABOUT_THE_COMING, !range && NO_RANGE),
    ];
  }
  return card(`${what} in each period`, later(parent, content));
}
