// Split a budget: the question.

import { card, note } from "../../core/dom.js";
import { askingView, waitingFor } from "../../parts/asking.js";
import { deadlineField, numberField, segments } from "../../parts/fields.js";
import { delayColumn, numberColumn, termsOfAny, tried } from "../../parts/terms.js";
import { hasSpend, measureOf } from "../../wording/measure.js";
import { capital } from "../../wording/numbers.js";
import { answer } from "./answer.js";

const MODES = [
  ["budget", "Budget"],
  ["target", "Target"],
  ["own", "My own"],
];

export const noSpend = ({ version }) =>
  card(`Version ${version} knows nothing of spend`, note("Add campaigns with each source's spend, and train again."));

/** About what the largest past campaigns spent, so that the first answer needs no typing. */
function firstBudget({ fitted: { amounts }, data }) {
  const mean = amounts.reduce((sum, { usual }) => sum + usual, 0) / amounts.length;
  return Number((mean * Math.min(data.largest_set, amounts.length)).toPrecision(2));
}

function limitsOf(least = {}, most = {}) {
  const [min, max] = [least, most].map((values) => new Map(Object.entries(values)));
  const sources = [...min.keys(), ...max.keys()];
  return Object.fromEntries(sources.map((source) => [source, { min: min.get(source), max: max.get(source) }]));
}

export async function splitView(context) {
  const { params, model } = context;
  if (!hasSpend(model)) return noSpend(model);
  const by = segments("Split by", MODES, MODES.find(([mode]) => mode === params.get("by"))?.[0] ?? "budget");
  const number = (name, label, options) => numberField(label, { name, value: params.get(name), ...options });
  const budget = number("budget", "Most to spend", {
    value: params.get("budget") ?? firstBudget(model),
    hint: "Amounts count as money, unless you give prices below.",
  });
  const target = number("target", `${capital(measureOf(model))} wanted`, {
    hint: model.fitted.baseline && "On top of what comes with no campaign.",
  });
  const deadline = deadlineField(context);
  const smallest = number("smallest_spend", "Smallest worthwhile spend", {
    placeholder: 0,
    hint: "Each source gets nothing, or at least this much.",
  });
  const own = await termsOfAny(context, {
    title: "Your own split",
    hint: "Optional, to compare with. An empty box means that the source does not run.",
    columns: [numberColumn("own", "own", "Amount", () => 0)],
  });
  const limits = await termsOfAny(context, {
    title: "Limits",
    hint: "In each source's own unit. The most is at first the largest amount tried. Write 0 there to leave a source out.",
    columns: [
      numberColumn("min", "limits", "Least", () => 0),
      numberColumn("max", "limits", "Most", tried(model, "most")),
    ],
  });
  const running = await termsOfAny(context, {
    title: "Prices and late starts",
    hint: "A price is the cost of one unit, such as 0.4 for a letter. Leave it at 1 where the amounts are money.",
    columns: [numberColumn("price", "prices", "Price", () => 1), delayColumn(model)],
  });
  const purpose = note();

  function showMode() {
    budget.element.hidden = by.value() !== "budget";
    target.element.hidden = by.value() !== "target";
    if (by.value() === "own") own.element.open = true;
    purpose.textContent = {
      budget: `The most ${measureOf(model)} for your money.`,
      target: `The cheapest way to the ${measureOf(model)} that you want.`,
      own: "Would the money of your own split bring more elsewhere?",
    }[by.value()];
  }

  async function ask(signal) {
    const [[prices, delays], mode] = [running.read(), by.value()];
    const json = {
      budget: mode === "budget" ? budget.read() : undefined,
      target: mode === "target" ? target.read() : undefined,
      own: own.read()[0],
      t: deadline.read(),
      smallest_spend: smallest.read(),
      limits: limitsOf(...limits.read()),
      prices,
      delays,
    };
    if (json[mode] !== undefined) return answer(context, json, signal);
    const lacking = {
      budget: "how much you can spend",
      target: "what you want to reach",
      own: "what each source gets",
    };
    return waitingFor(`Say ${lacking[mode]}.`);
  }

  const state = () => ({
    by: by.value(),
    budget: budget.text(),
    target: target.text(),
    t: deadline.text(),
    smallest_spend: smallest.text(),
    ...own.state(),
    ...limits.state(),
    ...running.state(),
  });

  by.element.addEventListener("input", showMode);
  showMode();
  const rest = [budget, target, deadline, smallest, own, limits, running].map(({ element }) => element);
  return askingView(context, {
    controls: [by.element, purpose, rest],
    state,
    ask,
    downloadLabel: "Download the split",
    reports: true,
  });
}
