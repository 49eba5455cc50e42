// The periods of a timeline that follow its data, and what a schedule of spend is expected to bring in them.

import { secondsOf } from "../../core/durations.js";
import { wallClock } from "../../wording/numbers.js";

const DAY = 86_400_000;
const QUARTER = 91 * DAY;
const FEWEST_PERIODS = 3;
const MOST_PERIODS = 92;

/** The date by which about a quarter's periods have begun. */
export function aQuarterAhead({ fitted: { timeline }, time_unit: unit }) {
  const period = 1000 * timeline.period * secondsOf(unit);
  const count = Math.min(Math.max(Math.round(QUARTER / period), FEWEST_PERIODS), MOST_PERIODS);
  const end = new Date(wallClock(timeline.end) + Math.max(count * period, DAY));
  if (period > 28.5 * DAY && timeline.end.slice(8, 10) === "01")
    end.setUTCMonth(end.getUTCMonth() + (end.getUTCDate() > 15), 1);
  return end.toISOString().slice(0, 10);
}

/**
 * Each period's whole outcome, with carry-over, summed over regions: `{ x, expected, range }`.
 * Regions' ranges do not add up, so several have none.
 */
export async function forecastOf(context, schedule, { delays, signal }) {
  const length = ({ start, end }) => (Date.parse(end) - Date.parse(start)) / 1000 / secondsOf(context.model.time_unit);
  const t = [...new Set(schedule.map(length))];
  const cascades = schedule.map(({ start, region, amounts }) => {
    const running = Object.entries(amounts).filter(([, amount]) => amount > 0);
    const sources = running.map(([source]) => source);
    const late = Object.entries(delays ?? {}).filter(([source]) => sources.includes(source));
    return { start, region, sources, amounts: Object.fromEntries(running), delays: Object.fromEntries(late) };
  });
  const json = { cascades, t, quantiles: [0.05, 0.95], consecutive: true };
  const { results } = await context.ask("forecast", { json, signal });
  const periods = schedule.map((period, index) => {
    const [{ expected, outcomes }, at] = [results[index], t.indexOf(length(period))];
    return { x: wallClock(period.start), expected: expected[at], lower: outcomes[0][at], upper: outcomes[1][at] };
  });
  const dates = [...Map.groupBy(periods, ({ x }) => x).values()];
  const summed = (name) => dates.map((regions) => regions.reduce((sum, period) => sum + period[name], 0));
  const range = dates.length === periods.length && { lower: summed("lower"), upper: summed("upper") };
  return { x: dates.map(([{ x }]) => x), expected: summed("expected"), range };
}

export const ABOUT_THE_COMING = "Prices and other context are taken to stay as they usually were of late.";
export const NO_RANGE = " Choose one region to see how far a period may stray.";
