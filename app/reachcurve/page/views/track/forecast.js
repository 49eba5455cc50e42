// One campaign's forecast: whether it is ahead or behind, and its path inside the fan of outcomes.

import { Mistake } from "../../core/api.js";
import { announce, card, h, named, note } from "../../core/dom.js";
import { GREY, chart, timeAxis } from "../../parts/chart.js";
import { warnings } from "../../parts/notices.js";
import { figures } from "../../parts/table.js";
import { measureOf } from "../../wording/measure.js";
import { capital, chance, day, duration, estimate, exact, interval, some } from "../../wording/numbers.js";

const STEPS = 56;
const QUANTILES = [0.05, 0.25, 0.75, 0.95];
const MOST_NAMED = 8;
const STANDINGS = { ahead: ["Ahead", "good"], on_track: ["On track", ""], behind: ["Behind", "weak"] };

export async function forecast(context, campaign, deadline, target, signal) {
  const { id, sources, amounts, delays, start, region, size, window, events, counts, values } = campaign;
  const planned = { sources, amounts, delays, start, region, size, context: campaign.context };
  const end = Math.max(deadline, window ?? 0);
  const steps = Array.from({ length: STEPS + 1 }, (_, step) => (end * step) / STEPS);
  // Counts say what had come at the ends of their periods, and nothing of the times between.
  const ends = counts && [0, ...events.filter((_, index) => index % Math.ceil(events.length / STEPS) === 0), window];
  if (counts && deadline > 0 && deadline < window && !events.includes(deadline)) {
    throw new Mistake(
      "t",
      "That is past, and inside a period whose responses were counted together. Give a later time.",
    );
  }
  const t = [...new Set([...steps, ...(ends ?? []), window ?? 0, deadline].filter(Number.isFinite))].sort(
    (a, b) => a - b,
  );
  // A stored campaign may have a source that is newer than the version. A typed name may be a slip.
  const question = { t, target, quantiles: QUANTILES, unknown: id ? "typical" : "error" };
  const json = { ...question, cascades: [{ ...planned, id, window, events, counts, values }] };
  const { results } = await context.ask("forecast", {
    json: { ...json, cascades: [...json.cascades, planned] },
    signal,
  });
  const [now, before] = results;
  const shown = { t, ends, now, before, deadline, target };
  return { download: { name: "forecast", path: "forecast", json }, draw: () => draw(context.model, campaign, shown) };
}

function draw(model, campaign, shown) {
  const { t, now, before, deadline, target } = shown;
  const [at, soFar, unit] = [t.indexOf(deadline), now.so_far, model.time_unit];
  const open = !soFar || deadline > soFar.window;
  const by = `${capital(measureOf(model))} within ${duration(deadline, unit)}`;
  const earlier = (text) => soFar && `${text} before launch`;
  announce(`${soFar ? `${STANDINGS[soFar.status][0]}. ` : ""}${by}: ${estimate(now.expected[at])}.`);
  return card(
    campaign.id ? ["Campaign “", named(campaign.id), "”"] : soFar ? "Your campaign" : "Your campaign, before launch",
    note(
      campaign.start ? `Begun on ${day(campaign.start.slice(0, 10))} with ` : "With ",
      named(some(campaign.sources, MOST_NAMED) || "no source"),
      model.fitted.baseline ? ". All figures include what comes with no campaign." : ".",
    ),
    soFar && standing(soFar, unit),
    figures(
      [`${by}${open ? ", expected" : ""}`, estimate(now.expected[at]), earlier(estimate(before.expected[at]))],
      open && [
        "Range of outcomes",
        interval(now.outcomes[0][at], now.outcomes[3][at]),
        "9 in 10 such campaigns end in it",
      ],
      target !== undefined && [
        `${open ? "Chance" : "Target"} of ${exact(target)} or more`,
        open ? capital(chance(now.chance[at])) : now.expected[at] >= target ? "Met" : "Missed",
        earlier(`a chance of ${chance(before.chance[at])}`),
      ],
    ),
    warnings(now.warnings, model),
    fanChart(model, shown),
  );
}

function standing({ status, observed, expected, window, percentile }, unit) {
  const [word, kind] = STANDINGS[status];
  const rank = percentile < 0.5 ? `${chance(percentile)} do worse` : `${chance(1 - percentile)} do better`;
  return h(
    "div",
    { class: `verdict ${kind}`, role: "group", "aria-label": "Standing" },
    h("b", {}, word),
    h(
      "p",
      {},
      `After ${duration(window, unit)} it has ${estimate(observed)}, where ${estimate(expected)} was expected. `,
      `Of such campaigns, ${rank} by then.`,
    ),
  );
}

function fanChart(model, { t, ends, now, before, deadline, target }) {
  const window = now.so_far?.window ?? 0;
  const ahead = (values) => values.map((value, index) => (t[index] >= window ? value : null));
  const known = (time) => (ends ? ends.includes(time) : time <= window);
  const [lowest, lower, upper, highest] = now.outcomes.map(ahead);
  const series = [
    now.so_far && {
      label: "So far",
      slot: 1,
      solid: true,
      marked: Boolean(ends),
      influence: now.expected.map((value, index) => (known(t[index]) ? value : null)),
    },
    window < t.at(-1) && {
      label: "Forecast",
      slot: 0,
      influence: ahead(now.expected),
      lower,
      upper,
      band: "Half of outcomes",
      wide: { lower: lowest, upper: highest },
    },
    now.so_far && {
      label: "Before launch",
      slot: GREY,
      influence: before.expected,
      lower: before.outcomes[0],
      upper: before.outcomes[3],
      band: "9 in 10, before launch",
    },
  ];
  return chart({
    ...timeAxis(model.time_unit),
    series: series.filter(Boolean).map((one) => ({ ...one, x: t })),
    description: `The campaign's ${measureOf(model)} so far, and the range of its outcomes`,
    yTitle: `${capital(measureOf(model))} in all`,
    mark: window > 0 && (window < deadline ? { x: window, label: "So far" } : { x: deadline, label: "Deadline" }),
    level: target !== undefined && { y: target, label: "Target" },
  });
}
