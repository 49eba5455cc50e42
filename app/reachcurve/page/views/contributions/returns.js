// Each source's contribution and return, with their intervals, and how much of that the data itself shows.

import { card, h, named, note, tight } from "../../core/dom.js";
import { swatch } from "../../parts/chart.js";
import { caution } from "../../parts/notices.js";
import { table } from "../../parts/table.js";
import { quoted } from "../../wording/facts.js";
import { FOLLOWS_DEMAND, measureOf } from "../../wording/measure.js";
import { capital, estimate, interval, percent } from "../../wording/numbers.js";
import { slotsOf } from "./layers.js";

const MOST_ROOM = 3; // times the largest return, so that one wide interval does not squeeze all others

const withInterval = (value, lower, upper) =>
  value === null ? "–" : [h("b", {}, estimate(value)), h("small", {}, interval(lower, upper))];

function range({ per_amount: value, per_amount_lower: lower, per_amount_upper: upper }, top) {
  const at = (number) => `${100 * Math.min(number / top, 1)}%`;
  const band = h("i", { style: { left: at(lower), width: `calc(${at(upper)} - ${at(lower)})` } });
  return value !== null && h("span", { class: "range" }, band, h("b", { style: { left: at(value) } }));
}

export function returnsCard(answer, model) {
  const { timeline } = model.fitted;
  const learned = new Map(timeline?.sources.map((one) => [one.source, one]));
  const [slots, priced] = [slotsOf(answer), answer.sources.filter(({ per_amount: value }) => value !== null)];
  const most = (name) => priced.reduce((largest, source) => Math.max(largest, source[name]), 0);
  const top = Math.min(most("per_amount_upper"), MOST_ROOM * most("per_amount"));
  const source = ({ source }) => [
    tight(answer.periods?.length > 1 && slots.has(source) && swatch(slots.get(source)), h("b", {}, named(source))),
    source === timeline?.test_next && h("span", { class: "tag" }, "test next"),
  ];
  const share = (name) => (row) => (learned.has(row.source) ? percent(learned.get(row.source)[name]) : "–");
  const columns = [
    { title: "Source", cell: source },
    priced.length > 0 && {
      title: "Spend",
      number: true,
      cell: ({ amount }) => (amount === null ? "–" : estimate(amount)),
    },
    {
      title: `${capital(measureOf(model))} added`,
      number: true,
      cell: (row) => withInterval(row.added, row.lower, row.upper),
    },
    priced.length > 0 && {
      title: "Return per unit",
      cell: (row) => [withInterval(row.per_amount, row.per_amount_lower, row.per_amount_upper), range(row, top)],
    },
    priced.length > 0 && {
      title: "One more unit",
      number: true,
      cell: (row) => withInterval(row.marginal, row.marginal_lower, row.marginal_upper),
    },
    timeline && { title: "From the data", number: true, cell: share("from_data") },
    timeline && { title: "Comes later", number: true, cell: share("carry_over") },
  ];
  return card(
    "What each source brought",
    table("What each source brought", columns, answer.sources),
    note(
      "A source added what would have been lost without it alone. Under each figure is its 90% interval.",
      priced.length > 0 && " Returns count all that the spend brought, even after these dates.",
      priced.length > 0 && model.measure === "value" && " Below 1, a unit brought back less than it cost.",
    ),
    timeline && note(ABOUT_THE_SOURCES, timeline.test_next && ` ${testNext(timeline)}`),
    priced.length > 0 && caution(...FOLLOWS_DEMAND),
  );
}

export const ABOUT_THE_SOURCES =
  "“From the data” is how much of a source's return your history shows. The rest assumes that it pays about as well " +
  "as the others. “Comes later” is the share of its effect that falls after the period of the spend.";

export const testNext = ({ test_next: source }) =>
  `A lift test of ${quoted(source)} would teach most: switch it off for some weeks or regions, and enter the result under “Train”.`;
