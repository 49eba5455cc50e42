// The outcome over time, in layers: what would have come anyway, and what each source added.

import { GREY, chart } from "../../parts/chart.js";
import { measureOf } from "../../wording/measure.js";
import { capital, day, wallClock } from "../../wording/numbers.js";

const OF_SOURCES = [0, 1, 2, 3, 4, 7];
const [OF_OTHERS, OF_BASELINE, OF_LINES] = [8, 9, 5];

/** The sources that have a layer of their own, with its colour. */
export const slotsOf = ({ sources }) =>
  new Map(sources.slice(0, OF_SOURCES.length).map(({ source }, index) => [source, OF_SOURCES[index]]));

/** Layers on the dates `x`, each `{ label, slot, influence }`, become series that lie on one another. */
export function stacked(x, layers) {
  let top;
  return layers
    .filter(({ influence }) => influence.some(Boolean))
    .map((layer) => {
      const under = top;
      top = layer.influence.map((value, index) => value + (under?.[index] ?? 0));
      return { ...layer, x, under, layer: true };
    });
}

/** `of(period)` gives pairs of a source and its figure. */
export function sourceLayers(slots, periods, of) {
  const figures = periods.map((period) => new Map(of(period)));
  const others = (all) => [...all].reduce((sum, [source, figure]) => (slots.has(source) ? sum : sum + figure), 0);
  return [
    ...[...slots].map(([label, slot]) => ({ label, slot, influence: figures.map((all) => all.get(label) ?? 0) })),
    { label: "Other sources", slot: OF_OTHERS, influence: figures.map(others) },
  ];
}

export const overTime = (plot) => chart({ dates: true, ticks: 5, xText: (x) => `From ${day(x)}`, ...plot });

/** `coming`, if given, is a forecast of the periods that follow. */
export function layersChart(answer, coming) {
  const { periods } = answer;
  const x = [...periods.map(({ start }) => wallClock(start)), ...(coming?.x ?? [])];
  const past = (values) => x.map((_, index) => values[index] ?? null);
  const ahead = (values) => [...periods.map(() => null), ...values];
  const layers = [
    { label: "Would have come anyway", slot: OF_BASELINE, influence: periods.map(({ baseline }) => baseline) },
    ...sourceLayers(slotsOf(answer), periods, ({ sources }) => sources.map(({ source, added }) => [source, added])),
    { label: "Shared by several", slot: GREY, influence: periods.map(({ shared }) => shared) },
  ].map((layer) => ({ ...layer, influence: past(layer.influence) }));
  const line = { x, solid: true, thin: true };
  const came = {
    ...line,
    label: "What came",
    slot: OF_LINES,
    influence: past(periods.map(({ observed }) => observed)),
  };
  const wide = coming?.range && { lower: ahead(coming.range.lower), upper: ahead(coming.range.upper) };
  const forecast = coming && {
    x,
    thin: true,
    label: "Forecast",
    slot: OF_LINES,
    influence: ahead(coming.expected),
    wide,
  };
  return overTime({
    series: [...stacked(x, layers), came, forecast].filter(Boolean),
    description: `${capital(measureOf(answer))} in each period, in layers by where it came from`,
    yTitle: `${capital(measureOf(answer))} in a period`,
    mark: coming && { x: coming.x[0], label: "Data ends" },
  });
}
