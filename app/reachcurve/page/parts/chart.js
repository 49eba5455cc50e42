// Lines with their intervals as bands, drawn by Chart.js. A canvas draws labels as text, never as markup.

import { h, named } from "../core/dom.js";
import { duration, estimate, interval, time } from "../wording/numbers.js";

export const MOST_SERIES = 6;
const DASHES = [[], [9, 4], [2, 4], [12, 4, 2, 4], [5, 5], [16, 5]]; // so that colour is not the only cue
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

function stroke(slot) {
  let at = 0;
  const stops = DASHES[slot].map(
    (length, index) => `${index % 2 ? "transparent" : "currentcolor"} ${at}px ${(at += length)}px`,
  );
  const background = stops.length ? `repeating-linear-gradient(90deg, ${stops})` : "currentcolor";
  return h("i", { class: "stroke", style: { color: `var(--series-${slot})`, background } });
}

/**
 * `plot.series` are `{ label, detail, slot, x, influence, lower, upper }` on the same x. `label` is short and tells the
 * series apart, `detail` follows it in the legend, and `slot` picks the colour.
 * `plot.mark` is `{ x, label }`, an upright line, or `{ x, y, label }`, a point.
 * `plot.steps` draws separate plans instead of a smooth curve.
 */
export function chart(plot) {
  const element = h("line-chart", {}, h("canvas", { role: "img", "aria-label": plot.description }));
  element.plot = plot;
  const entries = plot.series.map(({ label, detail, slot }) =>
    h("li", {}, stroke(slot), label, detail && [": ", named(detail)]),
  );
  return [element, plot.series.length > 1 && h("ul", { class: "legend", "aria-label": "Legend" }, entries)];
}

export function timeChart(series, { time_unit: unit, measure }, deadline, logarithmic = false) {
  return chart({
    series,
    logarithmic,
    description: `Expected ${measure} over time, with 90% intervals`,
    yTitle: `Expected ${measure}`,
    xTitle: `Time since the start (${unit})`,
    xText: (x) => `After ${duration(x, unit)}`,
    mark: deadline < series[0].x.at(-1) && { x: deadline, label: "Deadline" },
  });
}

function datasets(series, { logarithmic, steps }) {
  const color = themed(`series-${series.slot}`);
  const points = (values) =>
    series.x.map((x, index) => ({ x, y: values[index], index })).filter(({ x }) => x > 0 || !logarithmic);
  const cubicInterpolationMode = steps ? "default" : "monotone";
  const edge = { cubicInterpolationMode, borderWidth: 0, pointRadius: 0, pointHoverRadius: 0 };
  const line = {
    cubicInterpolationMode,
    borderColor: color,
    backgroundColor: color,
    borderWidth: 2.25,
    borderDash: DASHES[series.slot],
  };
  return [
    { ...line, label: series.label, data: points(series.influence), pointRadius: steps ? 3 : 0, series },
    { ...edge, data: points(series.lower) },
    { ...edge, data: points(series.upper), fill: "-1", backgroundColor: `${color}2e` },
  ];
}

function configuration(plot) {
  const axis = (text, ticks) => ({
    title: { display: true, text, color: themed("muted") },
    ticks: { color: themed("muted"), maxTicksLimit: 9, maxRotation: 0, autoSkipPadding: 16, callback: time, ...ticks },
    grid: { color: themed("grid") },
    border: { color: themed("line") },
  });
  const label = ({ dataset: { series }, raw: { index } }) =>
    `${series.label}: ${estimate(series.influence[index])} ` +
    `(${interval(series.lower[index], series.upper[index])})`;
  return {
    type: "line",
    data: { datasets: plot.series.flatMap((series) => datasets(series, plot)) },
    plugins: plot.mark ? [marker(plot.mark)] : [],
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "index", intersect: false },
      scales: {
        x: {
          ...axis(plot.xTitle, plot.wholeNumbers && { precision: 0 }),
          type: plot.logarithmic ? "logarithmic" : "linear",
          bounds: "data",
          ...(!plot.logarithmic && { min: 0 }),
          ...(plot.steps && { bounds: "ticks", suggestedMax: plot.mark?.x }),
        },
        y: { ...axis(plot.yTitle, { maxTicksLimit: 7 }), beginAtZero: true, suggestedMax: plot.mark?.y },
      },
      plugins: {
        legend: { display: false },
        tooltip: {
          filter: ({ dataset }) => dataset.series,
          callbacks: { title: ([item]) => item && plot.xText(item.raw.x), label },
        },
      },
    },
  };
}

function marker({ x, y, label }) {
  function afterDatasetsDraw({ ctx, chartArea: { left, right, top, bottom }, scales }) {
    const at = scales.x.getPixelForValue(x);
    if (!(at >= left && at <= right)) return;
    const side = at > right - LABEL_ROOM ? -1 : 1;
    ctx.save();
    ctx.strokeStyle = ctx.fillStyle = themed("muted");
    ctx.setLineDash([3, 3]);
    ctx.beginPath();
    ctx.moveTo(at, top);
    ctx.lineTo(at, bottom);
    ctx.stroke();
    const level = y === undefined ? bottom - 12 : scales.y.getPixelForValue(y);
    if (y !== undefined) {
      ctx.fillStyle = themed("series-1");
      ctx.beginPath();
      ctx.arc(at, level, 5.5, 0, 2 * Math.PI);
      ctx.fill();
    }
    ctx.font = `12px ${Chart.defaults.font.family}`;
    ctx.textAlign = side > 0 ? "left" : "right";
    ctx.fillText(label, at + 9 * side, Math.min(level + 24, bottom - 8));
    ctx.restore();
  }
  return { id: "marker", afterDatasetsDraw };
}
