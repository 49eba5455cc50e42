// Lines with their intervals as bands, drawn by Chart.js. A canvas draws labels as text, never as markup.

import { h, named } from "../core/dom.js";
import { measureOf } from "../wording/measure.js";
import { capital, day, duration, estimate, interval, time } from "../wording/numbers.js";

export const MOST_SERIES = 6;
export const GREY = 6; // the slot of what is only there to compare with
const DASHES = [[], [9, 4], [2, 4], [12, 4, 2, 4], [5, 5], [16, 5], [4, 3]]; // so that colour is not the only cue
const SHADES = { band: "38", wide: "22", layer: "b8" }; // opacity, in hexadecimal
const LABEL_ROOM = 70; // pixels
const darkMode = matchMedia("(prefers-color-scheme: dark)");

const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** Frees its chart when it leaves the page. */
class LineChart extends HTMLElement {
  #chart;
  #draw = () => {
    this.#chart?.destroy();
    this.#chart = new Chart(this.firstChild, configuration(this.plot));
  };

  connectedCallback() {
    this.#draw();
    darkMode.addEventListener("change", this.#draw);
  }

  disconnectedCallback() {
    this.#chart.destroy();
    this.#chart = null;
    darkMode.removeEventListener("change", this.#draw);
  }
}
customElements.define("line-chart", LineChart);

export const swatch = (slot) => h("i", { class: "swatch", style: { background: `var(--series-${slot})` } });

const dashes = ({ slot, solid }) => (solid ? [] : DASHES[slot]);

function stroke(series) {
  const { slot } = series;
  let at = 0;
  const stops = dashes(series).map(
    (length, index) => `${index % 2 ? "transparent" : "currentcolor"} ${at}px ${(at += length)}px`,
  );
  const background = stops.length ? `repeating-linear-gradient(90deg, ${stops})` : "currentcolor";
  return h("i", { class: "stroke", style: { color: `var(--series-${slot})`, background } });
}

const patch = (slot, opacity) => h("i", { class: "patch", style: { background: `var(--series-${slot})`, opacity } });

function legendEntries(series) {
  const { label, detail, slot, dots, band, wide, layer } = series;
  return [
    h(
      "li",
      {},
      dots || layer ? swatch(slot) : stroke(series),
      layer ? named(label) : label,
      detail && [": ", named(detail)],
    ),
    band && h("li", {}, patch(slot, wide ? 0.4 : 0.25), band),
    wide && h("li", {}, patch(slot, 0.15), "9 in 10 outcomes"),
  ];
}

/**
 * `plot.series` are `{ label, detail, slot, x, influence, lower, upper }` on the same x. `label` is short and tells the
 * series apart, `detail` follows it in the legend, and `slot` picks the colour. A series may also have:
 * `band`, the name of its interval in the legend; `wide`, the `{ lower, upper }` of single outcomes; `under`, values
 * that the line and its interval stand on; `filled`, `solid`, `thin` or `marked` for its line; or `dots`, the names of separate points.
 * A `layer` is an area that lies on the series before it. A value of null leaves a gap.
 *
 * `plot.mark` is `{ x, label }`, an upright line, or `{ x, y, label }`, a point. `plot.level` is `{ y, label }`.
 * `plot.tried` is the range of x outside which the chart is greyed, and `plot.top` the least height of the y axis.
 * `plot.steps` draws separate plans instead of a smooth curve, and `plot.dates` takes x for milliseconds since 1970,
 * with so many `plot.ticks`. A `plot.low` chart takes less height.
 */
export function chart(plot) {
  const element = h(
    "line-chart",
    { class: plot.low && "low" },
    h("canvas", { role: "img", "aria-label": plot.description }),
  );
  element.plot = plot;
  const entries = plot.series.flatMap(legendEntries).filter(Boolean);
  return [element, entries.length > 1 && h("ul", { class: "legend", "aria-label": "Legend" }, entries)];
}

export const timeAxis = (unit) => ({
  xTitle: `Time since the start (${unit})`,
  xText: (x) => `After ${duration(x, unit)}`,
});

/** With a `baseline`, the curves stand on it, so that their height is all that comes. */
export function timeChart(series, model, { deadline, logarithmic, baseline } = {}) {
  const { x } = series[0];
  const floor = { label: "With no campaign", slot: GREY, x, influence: baseline, filled: true };
  return chart({
    ...timeAxis(model.time_unit),
    series: baseline ? [...series.map((one) => ({ ...one, under: baseline })), floor] : series,
    logarithmic,
    description: `Expected ${measureOf(model)} over time, with 90% intervals`,
    yTitle: baseline ? `${capital(measureOf(model))} in all` : `Expected ${measureOf(model)}`,
    mark: deadline < x.at(-1) && { x: deadline, label: "Deadline" },
  });
}

function datasets(series, { logarithmic, steps, dates }) {
  const { label, under, wide, dots } = series;
  const color = themed(`series-${series.slot}`);
  const points = (values, floor) =>
    series.x
      .map((x, index) => ({
        x,
        y: floor && values[index] !== null ? floor[index] + values[index] : values[index],
        index,
      }))
      .filter(({ x }) => x > 0 || !logarithmic);
  const cubicInterpolationMode = steps || dates ? "default" : "monotone";
  const edge = { cubicInterpolationMode, borderWidth: 0, pointRadius: 0, pointHoverRadius: 0 };
  const band = ({ lower, upper }, shade, floor) => [
    { ...edge, data: points(lower, floor) },
    { ...edge, data: points(upper, floor), fill: "-1", backgroundColor: color + shade },
  ];
  if (series.layer) {
    const data = points(series.influence, under);
    return [
      { ...edge, series, label, data, fill: under ? "-1" : "origin", backgroundColor: color + SHADES.layer, order: 1 },
    ];
  }
  const line = {
    series,
    label,
    data: points(series.influence, under),
    cubicInterpolationMode,
    borderColor: color,
    backgroundColor: series.filled ? color + SHADES.band : color,
    fill: series.filled && "origin",
    borderWidth: dots ? 0 : series.thin ? 1.5 : series.solid ? 3 : 2.25,
    borderDash: dashes(series),
    showLine: !dots,
    spanGaps: true,
    pointRadius: !series.thin && (steps || dates || dots || series.marked) ? 3 : 0,
  };
  return [line, ...(series.lower ? band(series, SHADES.band, under) : []), ...(wide ? band(wide, SHADES.wide) : [])];
}

function tooltip({ dataset: { series }, raw: { index } }) {
  const { label, dots, under, influence, lower, upper, wide } = series;
  const range = lower ? ` (${interval(lower[index], upper[index])})` : "";
  return [
    `${dots?.[index] ?? label}: ${under && !series.layer ? "adds " : ""}${estimate(influence[index])}${range}`,
    ...(wide ? [`9 in 10 outcomes: ${interval(wide.lower[index], wide.upper[index])}`] : []),
  ];
}

/** An axis ends where the data does. That last tick has no text if it would run into the one before. */
function tickText(value, index, ticks) {
  const step = (at) => ticks[at].value - ticks[at - 1].value;
  return index > 1 && step(index) < 0.75 * step(1) ? "" : time(value);
}

function configuration(plot) {
  const axis = (text, ticks) => ({
    title: { display: Boolean(text), text, color: themed("muted") },
    ticks: {
      color: themed("muted"),
      maxTicksLimit: 9,
      maxRotation: 0,
      autoSkipPadding: 16,
      callback: tickText,
      ...ticks,
    },
    grid: { color: themed("grid") },
    border: { color: themed("line") },
  });
  const xTicks = plot.dates ? { callback: day, count: plot.ticks ?? 3 } : plot.wholeNumbers && { precision: 0 };
  const top = Math.max(plot.top ?? 0, plot.mark?.y ?? 0, 1.05 * (plot.level?.y ?? 0));
  return {
    type: "line",
    data: { datasets: plot.series.flatMap((series) => datasets(series, plot)) },
    plugins: [plot.tried && veil(plot.tried), plot.mark && marker(plot.mark), plot.level && rule(plot.level)].filter(
      Boolean,
    ),
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: plot.series[0].dots ? "nearest" : "index", intersect: false },
      scales: {
        x: {
          ...axis(plot.xTitle, xTicks),
          type: plot.logarithmic ? "logarithmic" : "linear",
          bounds: "data",
          ...(!plot.logarithmic && !plot.dates && { min: 0 }),
          ...(plot.steps && { bounds: "ticks", suggestedMax: plot.mark?.x }),
        },
        y: { ...axis(plot.yTitle, { maxTicksLimit: 7 }), beginAtZero: true, suggestedMax: top || undefined },
      },
      plugins: {
        legend: { display: false },
        tooltip: {
          filter: ({ dataset, raw }) => dataset.series && raw.y !== null,
          callbacks: { title: ([item]) => item && plot.xText(item.raw.x), label: tooltip },
        },
      },
    },
  };
}

function veil(range) {
  function beforeDatasetsDraw({ ctx, chartArea: { left, right, top, height }, scales }) {
    const [from, to] = range.map((x) => scales.x.getPixelForValue(x));
    ctx.save();
    ctx.fillStyle = themed(`series-${GREY}`) + SHADES.band;
    ctx.fillRect(left, top, from - left, height);
    ctx.fillRect(to, top, right - to, height);
    ctx.restore();
  }
  return { id: "veil", beforeDatasetsDraw };
}

/** Leaves the context saved, and set for a label. */
function dottedLine(ctx, from, to) {
  ctx.save();
  ctx.strokeStyle = ctx.fillStyle = themed("muted");
  ctx.font = `12px ${Chart.defaults.font.family}`;
  ctx.setLineDash([3, 3]);
  ctx.beginPath();
  ctx.moveTo(...from);
  ctx.lineTo(...to);
  ctx.stroke();
}

function rule({ y, label }) {
  function afterDatasetsDraw({ ctx, chartArea: { left, right }, scales }) {
    const at = scales.y.getPixelForValue(y);
    dottedLine(ctx, [left, at], [right, at]);
    ctx.fillText(label, left + 8, at - 6);
    ctx.restore();
  }
  return { id: "rule", afterDatasetsDraw };
}

function marker({ x, y, label }) {
  function afterDatasetsDraw({ ctx, chartArea: { left, right, top, bottom }, scales }) {
    const at = scales.x.getPixelForValue(x);
    if (!(at >= left && at <= right)) return;
    const side = at > right - LABEL_ROOM ? -1 : 1;
    dottedLine(ctx, [at, top], [at, bottom]);
    const level = y === undefined ? bottom - 12 : scales.y.getPixelForValue(y);
    if (y !== undefined) {
      ctx.fillStyle = themed("series-1");
      ctx.beginPath();
      ctx.arc(at, level, 5.5, 0, 2 * Math.PI);
      ctx.fill();
    }
    ctx.textAlign = side > 0 ? "left" : "right";
    ctx.fillText(label, at + 9 * side, Math.min(level + 24, bottom - 8));
    ctx.restore();
  }
  return { id: "marker", afterDatasetsDraw };
}
