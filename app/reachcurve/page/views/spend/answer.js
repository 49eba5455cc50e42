// A split as the page shows it: its figures, and then each source's part beside the present one.

import { actions, announce, card, h, named, note } from "../../core/dom.js";
import { caution, warnings } from "../../parts/notices.js";
import { outlookCard, outlookFigures, trackLink } from "../../parts/outlook.js";
import { bar, figures, table } from "../../parts/table.js";
import { accuracyNote } from "../../parts/verdict.js";
import { FOLLOWS_DEMAND, measureOf } from "../../wording/measure.js";
import { atLeast, capital, counted, estimate, exact, interval, parts, percent } from "../../wording/numbers.js";
import { splitCertificate } from "../plan/certificate.js";
import { comingCard, scheduleCard, scheduleFigures } from "./schedule.js";

const LIMITS = { min: "at its least", max: "at its most", smallest: "at the smallest spend" };

export async function answer(context, json, signal) {
  const split = await context.ask("allocation", { json, signal });
  return {
    download: { name: "split", path: "allocation", json },
    report: { ...json, decision: "split" },
    draw: (shown) => draw(context, split, json, shown),
  };
}

function draw(context, split, asked, signal) {
  const { model } = context;
  const present = split.own ? { ...split.own, name: "Your split" } : { ...split.usual, name: "Usual mix" };
  const ofPresent = present.warnings
    .filter(({ message }) => !split.warnings.some((shown) => shown.message === message))
    .map((warning) => ({ ...warning, about: present.name.toLowerCase() }));
  const running = split.shares.filter(({ amount }) => amount > 0);
  announce(`${counted(running.length, "source")} for ${estimate(split.cost)}, to bring ${estimate(split.influence)}.`);
  return [
    card(
      "The proposed split",
      figures(
        asked.target !== undefined && [
          "Cost",
          estimate(split.cost),
          "A target that is met on average is missed in about half of campaigns.",
        ],
        ...(split.schedule ? scheduleFigures(split, asked) : outlookFigures(split)),
        gain(split, present),
        splitCertificate(model, split, asked),
      ),
      warnings([...split.warnings, ...ofPresent], model),
      sideBySide(split, present, asked.prices),
      note(
        !split.own &&
          "The usual mix shares the same money in proportion to what each source usually gets, within the same limits. ",
        `“One more unit” is the ${measureOf(model)} that one more unit of money would add there.`,
        model.measure === "value" && " Below 1, it brings back less than it costs.",
      ),
      accuracyNote(model),
      caution(...FOLLOWS_DEMAND),
    ),
    split.schedule && scheduleCard(split),
    h(
      "div",
      { class: "pair" },
      split.schedule ? comingCard(context, split, asked, signal) : outlookCard(split, model),
      totalsCard(context, split, running, asked),
    ),
  ];
}

/** More reach is a gain only at the same cost. */
function gain(split, present) {
  const label = `Against ${present.name === "Usual mix" ? "the usual mix" : "your split"}`;
  const signed = (number, write) => `${number < 0 ? "−" : "+"}${write(Math.abs(number))}`;
  const [more, dearer] = [split.influence - present.influence, split.cost - present.cost];
  const size = present.influence > 0 ? signed(more / present.influence, percent) : signed(more, estimate);
  const change = `${estimate(Math.abs(more))} ${more < 0 ? "less" : "more"}`;
  const money =
    Math.abs(dearer) <= 1e-6 * split.cost
      ? "for the same money."
      : `for ${estimate(Math.abs(dearer))} ${dearer > 0 ? "more" : "less"} money.`;
  const range = `90% interval: ${signed(present.gain_lower, estimate)} to ${signed(present.gain_upper, estimate)}.`;
  return [
    label,
    size,
    `${change}, ${money} ${range}${more > 0 ? " Such gains tend to be overstated." : whyBetter(split, present, dearer)}`,
  ];
}

/** No allowed split of the same money beats the bound, so one that does has broken a limit. */
function whyBetter(split, present, dearer) {
  const broke = present.influence > split.upper_bound * (1 + 1e-6) && dearer >= -1e-6 * split.cost;
  return broke ? " That split does not keep to the limits or the smallest spend, which this one must." : "";
}

function sideBySide(split, present, prices = {}) {
  const [priceOf, before, marginal] = [prices, present.amounts, split.marginal].map(
    (by) => new Map(Object.entries(by)),
  );
  const rows = split.shares.map((share) => {
    const [price, was] = [priceOf.get(share.source) ?? 1, before.get(share.source) ?? 0];
    return { ...share, price, was };
  });
  const largest = Math.max(...rows.map(({ amount, was, price }) => Math.max(amount, was) * price));
  const [spent, proposed] = ["was", "amount"].map((name) => parts(rows.map((row) => row[name] * row.price)));
  const spend = (amount, { price }, money, kind) => [
    bar((amount * price) / largest, money, kind),
    price !== 1 && h("small", {}, `${estimate(amount)} at ${exact(price)} each`),
  ];
  const source = (row, at) => [
    h("b", {}, named(row.source)),
    proposed[at] !== "0" &&
      !split.schedule &&
      (row.amount < row.least_tried || row.amount > row.most_tried) &&
      h("span", { class: "tag weak" }, "untried"),
    row.at_limit && h("small", {}, LIMITS[row.at_limit]),
  ];
  const next = (gain) => (gain == null ? "–" : estimate(gain));
  const columns = [
    { title: "Source", cell: source },
    { title: present.name, cell: (row, at) => spend(row.was, row, spent[at], "rival short") },
    { title: "Proposed", cell: (row, at) => spend(row.amount, row, proposed[at], "short") },
    { title: "One more unit", number: true, cell: (row) => next(marginal.get(row.source)) },
    !split.schedule && {
      title: "Amounts tried",
      number: true,
      cell: (row) => interval(row.least_tried, row.most_tried),
    },
  ];
  return table("The split", columns, rows);
}

function totalsCard(context, split, running, { delays }) {
  const rows = [
    { ...split, name: "Proposed" },
    split.own && { ...split.own, name: "Your split" },
    { ...split.usual, name: "Usual mix" },
  ];
  const columns = [
    { title: "Split", cell: ({ name }) => name },
    { title: "Cost", number: true, cell: ({ cost }) => estimate(cost) },
    {
      title: `${capital(measureOf(split))} added, on average`,
      number: true,
      cell: (row) => [h("b", {}, estimate(row.influence)), h("small", {}, interval(row.lower, row.upper))],
    },
  ];
  const amounts = Object.fromEntries(running.map(({ source, amount }) => [source, Number(amount.toPrecision(6))]));
  return card(
    "In total",
    table("Totals", columns, rows.filter(Boolean)),
    note(
      split.budget_left > 0 && `${atLeast(split.budget_left)} of the budget is left. `,
      "Under each figure is its 90% interval.",
    ),
    running.length > 0 &&
      !split.schedule &&
      actions(trackLink(context, Object.keys(amounts), { amounts, delays }, split.t)),
  );
}
