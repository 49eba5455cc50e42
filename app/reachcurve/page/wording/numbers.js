// Numbers and times as the page writes them. The page is in English, and so are its numbers, like the server's.

const formatter = (options) => new Intl.NumberFormat("en", options).format;
const rough = (roundingMode) =>
  formatter({ maximumSignificantDigits: 3, maximumFractionDigits: 0, roundingPriority: "morePrecision", roundingMode });

/** Prices, and what the user gave, in full. */
export const exact = formatter({ maximumSignificantDigits: 15 });
/** A total. Even one of responses has a fraction where a platform shares a sale among channels. */
export const total = formatter({
  maximumSignificantDigits: 4,
  maximumFractionDigits: 0,
  roundingPriority: "morePrecision",
});
export const percent = formatter({ style: "percent" });

const threeDigits = rough("halfExpand");
export const estimate = (value) => threeDigits(Math.abs(value) < 1e-6 ? 0 : value);
export const interval = (lower, upper) => `${estimate(lower)} to ${estimate(upper)}`;

// Bounds are rounded away from the claim, so that they stay true.
export const atMost = rough("ceil");
export const atLeast = rough("floor");
export const atLeastPercent = formatter({ style: "percent", maximumFractionDigits: 1, roundingMode: "floor" });

export const counted = (count, noun) => `${total(count)} ${noun}${total(count) === "1" ? "" : "s"}`;

/** Parts of a whole, rounded alike so that they add up to it: the largest remainders are rounded up. */
export function parts(values) {
  const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
  const decimals = sum(values) > 0 ? Math.min(Math.max(2 - Math.floor(Math.log10(sum(values)) + 1e-9), 0), 20) : 0;
  const units = values.map((value) => value * 10 ** decimals);
  const whole = units.map(Math.floor);
  const byRemainder = [...units.keys()].sort((a, b) => whole[a] - units[a] - (whole[b] - units[b]));
  for (const at of byRemainder.slice(0, Math.max(Math.round(sum(units)) - sum(whole), 0))) whole[at]++;
  return whole.map((each) => exact(each / 10 ** decimals));
}

export const time = formatter({
  maximumSignificantDigits: 4,
  maximumFractionDigits: 0,
  roundingPriority: "morePrecision",
});
export const duration = (value, unit) => `${time(value)} ${time(value) === "1" ? unit.slice(0, -1) : unit}`;

export const moment = (iso) => new Date(iso).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

export const day = (when) => new Date(when).toLocaleDateString("en-GB", { dateStyle: "medium", timeZone: "UTC" });

/** An ISO time on its own wall clock, in milliseconds, which `day` writes as it stands. */
export const wallClock = (iso) => Date.parse(`${iso.slice(0, 19)}Z`);

/** A forecast is never sure, so its chance is not rounded to 0% or 100%. */
export const chance = (share) => (share < 0.01 ? "under 1%" : share > 0.99 ? "over 99%" : percent(share));

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Long names lose their middle. Those that would then look alike stay whole. */
export function shortened(names, most) {
  const cut = names.map((name) => {
    const letters = [...name];
    return letters.length > most ? [...letters.slice(0, most / 2), "…", ...letters.slice(1 - most / 2)].join("") : name;
  });
  return cut.map((name, index) => (cut.indexOf(name) === cut.lastIndexOf(name) ? name : names[index]));
}

/** The first few of `total` items. */
export function some(items, most, total = items.length, between = ", ") {
  const shown = items.slice(0, most);
  return shown.join(between) + (total > shown.length ? ` and ${exact(total - shown.length)} more` : "");
}
