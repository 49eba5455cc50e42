// Terms for each source, such as its amount or its start: a small table of boxes with a row for each source.

import { Mistake } from "../core/api.js";
import { fill, folded, h, named, note, refill, stack } from "../core/dom.js";
import { readDuration } from "../core/durations.js";
import { hasSpend } from "../wording/measure.js";
import { duration, estimate } from "../wording/numbers.js";
import { numberAdvice, readNumber } from "./fields.js";
import { picker, strongest } from "./picker.js";

const MOST_LISTED = 12; // of more sources, the user picks those that get a row

/** `parameter` is the column's name in the address, and `field` the API's name for it. */
export const numberColumn = (parameter, field, title, placeholder) => ({
  parameter,
  field,
  title,
  placeholder,
  parse: readNumber,
  advice: numberAdvice,
});

export const delayColumn = ({ time_unit: unit }, parameter = "delay") => ({
  parameter,
  field: "delays",
  title: "Starts after",
  placeholder: () => `0 ${unit}`,
  parse: (text) => readDuration(text, unit),
  advice: () => `Give a number of ${unit}, or a time with its unit, such as 36h or 2d.`,
});

/** Gives one of a source's amounts in the past, `usual` or `most`, as a placeholder. */
export function tried(model, which) {
  const amounts = new Map(model.fitted.amounts.map((one) => [one.source, one[which]]));
  return (source) => (amounts.has(source) ? estimate(amounts.get(source)).replaceAll(",", "") : "");
}

/** The columns for how a campaign runs, as far as the data has a use for them. */
export const runColumns = ({ model, dataset }, prefix = "") =>
  [
    hasSpend(model) && numberColumn(`${prefix}amount`, "amounts", "Amount", tried(model, "usual")),
    (hasSpend(model) || dataset.cascades_with.delays > 0) && delayColumn(model, `${prefix}delay`),
  ].filter(Boolean);

/** How one source runs, where that is not as usual. */
export const termsText = ({ amount, delay }, unit) =>
  [amount != null && `amount ${estimate(amount)}`, delay > 0 && `starts after ${duration(delay, unit)}`]
    .filter(Boolean)
    .join(", ");

export const ABOUT_RUNS = "An empty box means the usual amount, from the campaign's start.";

/** Values by source, as the address holds them. */
export const pairs = (values) => Object.entries(values ?? {}).map(([source, value]) => `${source}:${value}`);

const unpaired = (texts) => new Map(texts.map((text) => text.match(/^(.*):([^:]*)$/s)?.slice(1)).filter(Boolean));

/**
 * `show(sources)` sets the rows. `read` gives, for each column in order, its numbers by source, or undefined if it is
 * empty. `byField` gives the same under the API's names. The whole is hidden if there is no column.
 */
export function termsTable({ params }, { title, hint, columns, above }) {
  const typed = columns.map(({ parameter }) => unpaired(params.getAll(parameter)));
  const body = h("tbody");
  const id = (column, source) => `${column.parameter}-${encodeURIComponent(source)}`;
  let rows = [];

  function row(source) {
    const box = (column, index) =>
      h("input", {
        id: id(column, source),
        value: typed[index].get(source),
        placeholder: column.placeholder(source),
        autocomplete: "off",
        "aria-label": `${column.title}: ${source}`,
        oninput: ({ target }) => typed[index].set(source, target.value.trim()),
      });
    const cells = columns.map((column, index) => h("td", {}, box(column, index)));
    return h("tr", {}, h("th", { scope: "row" }, named(source)), cells);
  }

  const filled = (index) => rows.map((source) => [source, typed[index].get(source)]).filter(([, text]) => text);

  function numbers(column, index) {
    const entries = filled(index).map(([source, text]) => [source, column.parse(text)]);
    const [wrong] = entries.find(([, number]) => !Number.isFinite(number)) ?? [];
    if (wrong === undefined) return entries.length ? Object.fromEntries(entries) : undefined;
    const mistake = new Mistake(column.field, `“${wrong}”: ${column.advice(typed[index].get(wrong))}`);
    throw Object.assign(mistake, { control: document.getElementById(id(column, wrong)) });
  }

  const titles = columns.map((column) => h("th", { scope: "col" }, column.title));
  const grid = h("table", { class: "terms" }, h("thead", {}, h("tr", {}, h("td"), titles)), body);
  const place = h("div", { class: "field", "data-field": columns.map(({ field }) => field).join() });
  const element = folded(title, above, fill(place, grid), note(hint));
  element.hidden = columns.length === 0;
  element.open = typed.some((texts) => texts.size > 0);
  return {
    element,
    mentioned: [...new Set(typed.flatMap((texts) => [...texts.keys()]))],
    show(sources) {
      rows = sources;
      grid.hidden = sources.length === 0;
      refill(body, sources.map(row));
    },
    read: () => columns.map(numbers),
    byField: () => Object.fromEntries(columns.map((column, index) => [column.field, numbers(column, index)])),
    state: () =>
      Object.fromEntries(columns.map((column, index) => [column.parameter, pairs(Object.fromEntries(filled(index)))])),
  };
}

/** A table for any of the model's sources. */
export async function termsOfAny(context, options) {
  const above = stack();
  const terms = termsTable(context, { ...options, above });
  if (!options.columns.length) return terms;
  const all = await strongest(context, MOST_LISTED + 1);
  if (all.length <= MOST_LISTED) terms.show([...new Set([...all, ...terms.mentioned])]);
  else fill(above, picker(context, { label: "For", initial: terms.mentioned, onChange: terms.show }).element);
  return terms;
}

/** A picker, and the amounts and starts of its sources. `read` gives the set as the API takes it. */
export function runPicker(context, { prefix, ...options }) {
  const terms = termsTable(context, {
    title: runTitle(context),
    hint: ABOUT_RUNS,
    columns: runColumns(context, prefix),
  });
  const sources = picker(context, { ...options, onChange: terms.show });
  return {
    ...sources,
    element: h("div", { class: "stack close" }, sources.element, terms.element),
    terms: terms.state,
    read: async () => ({ sources: await sources.read(), ...terms.byField() }),
  };
}

export const runTitle = ({ model }) => (hasSpend(model) ? "Amounts and late starts" : "Late starts");
