// Lengths of time as people type them, in the words that the server takes.

const DAY = 86_400;
const UNITS = [
  [/^(ms|millis|milliseconds?)$/i, 0.001],
  [/^(s|secs?|seconds?)$/i, 1],
  [/^(m|[Mm]ins?|[Mm]inutes?)$/, 60], // not M, which is as often months
  [/^(h|hrs?|hours?)$/i, 3600],
  [/^(d|days?)$/i, DAY],
  [/^(w|wks?|weeks?)$/i, 7 * DAY],
  [/^(y|yrs?|years?)$/i, 365.25 * DAY],
];
const NUMBER = String.raw`(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?`;
const PART = new RegExp(String.raw`(${NUMBER})\s*([a-z]+)\s*`, "gi");

export const secondsOf = (word) => UNITS.find(([words]) => words.test(word))?.[1];

/** `36h`, `1d12h` or `2 weeks` in `unit`, or NaN. A bare number is in that unit already. */
export function readDuration(text, unit) {
  if (new RegExp(`^${NUMBER}$`, "i").test(text)) return Number(text);
  if (text.replace(PART, "") !== "") return NaN;
  const seconds = [...text.matchAll(PART)].reduce((sum, [, amount, word]) => sum + amount * secondsOf(word), 0);
  return Number((seconds / secondsOf(unit)).toPrecision(15));
}

const DATE = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)\s*(Z|[+-]\d\d:\d\d)?)?$/;

/**
 * From the date `start` to the date `text`, in `unit`; undefined unless both are ISO dates. A `text` without a time zone
 * is in the start's. With `wholeDay`, one without a time stands for the end of its day.
 */
export function timeSince(start, text, unit, { wholeDay = false } = {}) {
  const [from, to] = [start?.match(DATE), text.match(DATE)];
  if (!from || !to) return undefined;
  const seconds = ([, day, time = "00:00", zone = from[3] ?? "Z"]) => Date.parse(`${day}T${time}${zone}`) / 1000;
  if (new Date(to[1]).getUTCDate() !== Number(to[1].slice(8))) return NaN; // as 30 February
  const passed = seconds(to) + (wholeDay && !to[2] ? DAY : 0) - seconds(from);
  return Number((passed / secondsOf(unit)).toPrecision(15));
}
