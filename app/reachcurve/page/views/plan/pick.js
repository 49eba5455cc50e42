// Pick sources: the question. The answer follows each change to it.

import { folded, note } from "../../core/dom.js";
import { askingView, waitingFor } from "../../parts/asking.js";
import { deadlineField, edited, numberField, segments } from "../../parts/fields.js";
import { picker } from "../../parts/picker.js";
import { ABOUT_RUNS, runColumns, runTitle, termsOfAny } from "../../parts/terms.js";
import { hasSpend, measureOf } from "../../wording/measure.js";
import { capital } from "../../wording/numbers.js";
import { answer } from "./answer.js";
import { costsField } from "./costs.js";

const FIRST_COUNT = 3;
const OF_A_SEARCH = ["t", "include", "exclude", "explain", "min_cascades", "rounds"];

/** `uses` names the controls of each way to plan by their fields in the request. The first one must be filled in. */
const modesFor = (measure) => ({
  count: {
    label: "Count",
    purpose: `The most ${measure} from a number of sources.`,
    uses: ["k", ...OF_A_SEARCH],
    lacking: "Say how many sources to pick.",
  },
  budget: {
    label: "Budget",
    purpose: `The most ${measure} for your money.`,
    uses: ["budget", ...OF_A_SEARCH],
    lacking: "Say how much you can spend.",
  },
  target: {
    label: "Target",
    purpose: `The cheapest way to the ${measure} that you want.`,
    uses: ["target", ...OF_A_SEARCH],
    lacking: "Say what you want to reach.",
  },
  own: {
    label: "My own",
    purpose: "How good is a plan that you already have?",
    uses: ["sources", "target", "t", "exclude", "min_cascades"],
    lacking: "Pick the sources of your plan.",
  },
});

export async function pickView(context) {
  const { params, model } = context;
  const modes = modesFor(measureOf(model));
  const choices = Object.entries(modes).map(([name, { label }]) => [name, label]);
  const by = segments("Plan by", choices, Object.hasOwn(modes, params.get("by")) ? params.get("by") : "count");
  const number = (name, label, options) => numberField(label, { name, value: params.get(name), ...options });
  const list = (name, label, parameter = name) => picker(context, { label, name, initial: params.getAll(parameter) });
  const controls = {
    k: number("k", "Number of sources", {
      value: params.get("k") ?? FIRST_COUNT,
      whole: true,
      expects: "Give a whole number from 1 to 10000.",
    }),
    budget: number("budget", "Most to spend", { hint: "In the currency of your costs." }),
    sources: list("sources", "Your sources", "source"),
    target: number("target", `${capital(measureOf(model))} wanted`, {
      hint: model.fitted.baseline && "On top of what comes with no campaign.",
    }),
    t: deadlineField(context),
    include: list("include", "Always include"),
    exclude: list("exclude", "Never pick"),
    explain: list("explain", "Why, or why not"),
    min_cascades: number("min_cascades", "Fewest past campaigns", {
      whole: true,
      hint: "Only sources that have run so often are on offer.",
    }),
    rounds: number("rounds", "Rounds ahead", {
      whole: true,
      placeholder: 1,
      expects: "Give a whole number from 1 to 1000.",
      hint: "How often you will plan and train again, this time included. With more, some picks may be trials.",
    }),
  };
  const { k, budget, sources, target, t, include, exclude, explain, min_cascades: proven, rounds } = controls;
  const learning = folded("Proven sources and trials", proven.element, rounds.element);
  learning.open = Boolean(proven.text() || rounds.text());
  const costs = costsField(context);
  const pricing = folded("What sources cost", costs.element);
  const hint = `${ABOUT_RUNS}${hasSpend(model) ? " A source's cost does not follow its amount." : ""}`;
  const terms = await termsOfAny(context, { title: runTitle(context), hint, columns: runColumns(context) });
  const purpose = note();

  function showMode() {
    const mode = modes[by.value()];
    for (const [name, { element }] of Object.entries(controls)) element.hidden = !mode.uses.includes(name);
    purpose.textContent = mode.purpose;
    if (by.value() === "budget" || costs.forAddress()) pricing.open = true;
  }

  const edits = {
    add: (source) => sources.choose([source]),
    limit(name, value) {
      controls[name].input.value = value;
      by.choose(name === "k" ? "count" : "budget");
      edited(by.element);
      scrollTo(0, 0);
    },
  };

  async function ask(signal) {
    const { uses, lacking } = modes[by.value()];
    const wanted = terms.byField();
    for (const name of uses) wanted[name] = await controls[name].read();
    const priced = await costs.read(signal);
    if (by.value() === "budget" && !priced) return waitingFor("Paste or upload what each source costs.");
    if ([wanted[uses[0]] ?? []].flat().length === 0) return waitingFor(lacking);
    return answer(context, wanted, priced, edits, signal);
  }

  const state = () => ({
    by: by.value(),
    k: k.text(),
    budget: budget.text(),
    source: sources.chosen(),
    target: target.text(),
    t: t.text(),
    include: include.chosen(),
    exclude: exclude.chosen(),
    explain: explain.chosen(),
    min_cascades: proven.text(),
    rounds: rounds.text(),
    costs: costs.forAddress(),
    ...terms.state(),
  });

  by.element.addEventListener("input", showMode);
  showMode();
  const elements = (...some) => some.map(({ element }) => element);
  return askingView(context, {
    controls: [
      by.element,
      purpose,
      elements(k, budget, sources, target, t),
      pricing,
      learning,
      elements(terms, include, exclude, explain),
    ],
    state,
    ask,
    downloadLabel: "Download the plan",
    reports: true,
  });
}
