// Split a budget: the question.

import { card, note, stack } from "../../core/dom.js";
import { askingView, waitingFor } from "../../parts/asking.js";
import { dateField, deadlineField, field, numberField, regionField, segments, select } from "../../parts/fields.js";
import { delayColumn, numberColumn, termsOfAny, tried } from "../../parts/terms.js";
import { hasSpend, measureOf } from "../../wording/measure.js";
import { capital } from "../../wording/numbers.js";
import { aQuarterAhead } from "../contributions/coming.js";
import { answer } from "./answer.js";

const MODES = [
  ["budget", "Budget"],
  ["target", "Target"],
  ["own", "My own"],
];
const SPANS = [
  ["dates", "Between two dates"],
  ["one", "In one period"],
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

/** One campaign with its deadline or, on a timeline, at first the quarter that follows the data. */
function whenToSpend(context) {
  const { params, model } = context;
  const { timeline } = model.fitted;
  const deadline = deadlineField(context);
  const once = {
    element: deadline.element,
    read: () => ({ t: deadline.read() }),
    state: () => ({ t: deadline.text() }),
  };
  if (!timeline) return once;
  const start = dateField("From", { name: "start", value: params.get("start") ?? timeline.end.slice(0, 10) });
  const end = dateField("Up to", {
    name: "end",
    value: params.get("end") ?? aQuarterAhead(model),
    hint: "The first day after the budget. Amounts and limits are totals for all of that time.",
  });
  const region = regionField(context);
  const dates = stack(start.element, end.element);
  const isDated = () => span.value === "dates";
  const oninput = () => ([dates.hidden, deadline.element.hidden] = [!isDated(), isDated()]);
  const span = select(SPANS, params.get("span") ?? (params.has("budget") && !params.has("end") ? "one" : "dates"), {
    oninput,
  });
  oninput();
  const given = (otherwise) => ({
    ...(isDated() ? { start: start.read(), end: end.read() } : otherwise()),
    region: region.read(),
  });
  return {
    element: [field("Spend it", span), dates, deadline.element, region.element],
    read: () => given(once.read),
    state: () => ({ span: span.value, ...given(once.state) }),
  };
}

export async function splitView(context) {
  const { params, model } = context;
  if (!hasSpend(model)) return noSpend(model);
  const by = segments("Split by", MODES, MODES.find(([mode]) => mode === params.get("by"))?.[0] ?? "budget");
  const number = (name, label, options) => numberField(label, { name, value: params.get(name), ...options });
  const { timeline } = model.fitted;
  const when = whenToSpend(context);
  const budget = number("budget", "Most to spend", {
    value: params.get("budget") ?? (timeline ? null : firstBudget(model)),
    placeholder: timeline && "With dates: as much as usual",
    hint: "Amounts count as money, unless you give prices below.",
  });
  const target = number("target", `${capital(measureOf(model))} wanted`, {
    hint: model.fitted.baseline && "On top of what comes with no campaign.",
  });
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
    hint: "In each source's own unit. The most is at first the largest amount tried, in each period. Write 0 there to leave a source out.",
    columns: [
      numberColumn("min", "limits", "Least", () => 0),
      numberColumn("max", "limits", "Most", timeline ? () => "" : tried(model, "most")),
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
      ...when.read(),
      smallest_spend: smallest.read(),
      limits: limitsOf(...limits.read()),
      prices,
      delays,
    };
    if (json[mode] !== undefined || (mode === "budget" && json.end)) return answer(context, json, signal);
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
    ...when.state(),
    smallest_spend: smallest.text(),
    ...own.state(),
    ...limits.state(),
    ...running.state(),
  });

  by.element.addEventListener("input", showMode);
  showMode();
  const rest = [budget, target, when, smallest, own, limits, running].map(({ element }) => element);
  return askingView(context, {
    controls: [by.element, purpose, rest],
    state,
    ask,
    downloadLabel: "Download the split",
    reports: true,
  });
}
