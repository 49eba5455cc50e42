// Plan: the question. The answer follows each change to it.

import { actions, card, folded, h, note } from "../../core/dom.js";
import { deadlineField, field, form, numberIn, numberInput } from "../../parts/fields.js";
import { panel } from "../../parts/panel.js";
import { picker } from "../../parts/picker.js";
import { answer } from "./answer.js";
import { costsField } from "./costs.js";

const MODES = { count: "Count", budget: "Budget", target: "Target", own: "My own" };
const PURPOSES = {
  count: "The most responses from a number of sources.",
  budget: "The most responses for your money.",
  target: "The cheapest way to a number of responses.",
  own: "How good is a plan that you already have?",
};
const FIRST_COUNT = 3;

export function planView(context) {
  const { params, model } = context;
  let mode = Object.hasOwn(MODES, params.get("by")) ? params.get("by") : "count";
  const results = panel(context.signal, { role: "region", "aria-label": "Results" });
  const amounts = {
    k: numberInput(params.get("k") ?? FIRST_COUNT, { min: 1, max: 10_000, step: 1 }),
    budget: numberInput(params.get("budget")),
    target: numberInput(params.get("target")),
  };
  const deadline = deadlineField(model, params.get("t"));
  const costs = costsField(context, update);
  const list = (name, label) => picker(context, { label, initial: params.getAll(name), onChange: update });
  const lists = {
    source: list("source", "Your sources"),
    include: list("include", "Always include"),
    exclude: list("exclude", "Never pick"),
  };
  const purpose = note();
  const pricing = folded("What sources cost", costs.element);
  const fields = [
    [field("Number of sources", amounts.k), ["count"]],
    [field("Most to spend", amounts.budget, "In the currency of your costs."), ["budget"]],
    [lists.source.element, ["own"]],
    [field("Responses wanted", amounts.target), ["target", "own"]],
    [deadline.element],
    [pricing],
    [lists.include.element, ["count", "budget", "target"]],
    [lists.exclude.element],
  ];

  function question() {
    const own = mode === "own";
    return {
      k: mode === "count" ? numberIn(amounts.k) : undefined,
      budget: mode === "budget" ? numberIn(amounts.budget) : undefined,
      target: mode === "target" || own ? numberIn(amounts.target) : undefined,
      sources: own ? lists.source.chosen() : undefined,
      include: own ? undefined : lists.include.chosen(),
      exclude: lists.exclude.chosen(),
      t: deadline.t(),
    };
  }

  function remember({ sources, t, ...rest }) {
    context.remember({ by: mode, ...rest, source: sources, t: deadline.input.value.trim(), costs: costs.forAddress() });
  }

  function lacking(wanted, priced) {
    const invalid = Object.values(amounts).find((input) => !input.closest("[hidden]") && !input.validity.valid);
    if (invalid) throw new Error(`${invalid.labels[0].textContent}: ${invalid.validationMessage}`);
    if (mode === "own") return !wanted.sources.length && "Pick the sources of your plan.";
    if (mode === "count") return wanted.k === undefined && "Say how many sources to pick.";
    if (mode === "target") return wanted.target === undefined && "Say how many responses you want.";
    if (!priced) return "Paste or upload what each source costs, and say how much you can spend.";
    return wanted.budget === undefined && "Say how much you can spend.";
  }

  function update() {
    for (const [element, modes] of fields) element.hidden = modes ? !modes.includes(mode) : false;
    purpose.textContent = PURPOSES[mode];
    if (mode === "budget" || costs.forAddress()) pricing.open = true;
    const wanted = question();
    remember(wanted);
    async function plan(priced, signal) {
      remember(wanted); // a file's costs are known only now
      const next = lacking(wanted, priced);
      return next ? card("One more thing", h("p", {}, next)) : answer({ ...context, signal }, wanted, priced, edits);
    }
    results.show((signal) => costs.read(signal).then((priced) => plan(priced, signal), costs.ask));
  }

  const edits = {
    add: (source) => lists.source.add([source]),
    limit(by, value) {
      amounts[by].value = value;
      mode = by === "k" ? "count" : "budget";
      controls.elements.by.value = mode;
      update();
      results.element.scrollIntoView();
    },
  };

  const choice = ([value, label]) =>
    h(
      "label",
      {},
      h("input", {
        type: "radio",
        name: "by",
        value,
        checked: value === mode,
        class: "unseen",
        onchange: () => (mode = value),
      }),
      label,
    );
  function submit() {
    if (!results.element.hasAttribute("aria-busy")) update(); // else the change before it has asked already
    if (results.element.offsetTop > controls.offsetTop) results.element.scrollIntoView(); // on a narrow screen
  }
  const controls = form(
    submit,
    { class: "card", onchange: update, novalidate: true },
    h(
      "fieldset",
      {},
      h("legend", {}, h("h2", {}, "Plan by")),
      h("div", { class: "segments" }, Object.entries(MODES).map(choice)),
    ),
    purpose,
    fields.map(([element]) => element),
    actions(h("button", { class: "primary" }, "Show the plan")),
  );
  update();
  return h("div", { class: "split" }, controls, results.element);
}
