// Train: the settings, and the runs that they start.

import { call } from "../../core/api.js";
import { actions, h, named, note, stack } from "../../core/dom.js";
import { actionButton } from "../../parts/buttons.js";
import { checkbox, durationField, field, form, numberField, select } from "../../parts/fields.js";
import { counted } from "../../wording/numbers.js";
import { METHODS } from "../../wording/verdicts.js";
import { runs } from "./runs.js";

const HOLDOUTS = [
  ["random", "Campaigns drawn at random"],
  ["date", "The latest quarter of campaigns"],
];
const MEASURES = [
  ["responses", "The number of responses"],
  ["value", "Their value, such as revenue"],
];

export async function trainView(context) {
  const { dataset } = context;
  const submit = actionButton("Train", start, { class: "primary", type: "submit" });
  const history = await runs(context, (active) => (submit.disabled = active));
  const settings = settingsFields(dataset, history.lastSettings);

  async function start() {
    await history.follow(await call("train", { query: { dataset: dataset.name }, json: settings.read() }));
  }

  const size = `${counted(dataset.cascades, "campaign")} and ${counted(dataset.sources, "source")}`;
  const controls = form(
    () => {}, // Enter clicks the button
    { class: "card" },
    h("h2", {}, "Train a model"),
    note("“", named(dataset.name), `” has ${size}.`, history.lastSettings && " These are the last run's settings."),
    settings.elements,
    actions(submit),
  );
  return h("div", { class: "split" }, controls, stack(history.elements));
}

/** Every setting that is sent is in sight. One that the data has no use for is neither shown nor sent. */
function settingsFields(dataset, before = {}) {
  const horizon = durationField("Horizon", dataset.time_unit, {
    name: "horizon",
    value: before.horizon,
    placeholder: "From the data",
    hint: "Optional. The longest deadline that you will ask about.",
  });
  const population = numberField("Audience size", {
    name: "population",
    value: before.population,
    placeholder: "Unknown",
    hint: "Optional. How many could respond at all.",
    expects: "Give a number without commas, and no less than the responses of your largest campaign.",
  });
  const measure = dataset.cascades_with.values > 0 && select(MEASURES, before.measure);
  const method = select(Object.entries(METHODS), before.method);
  const holdout = dataset.cascades_with.start === dataset.cascades && select(HOLDOUTS, before.holdout);
  const promote = checkbox("Put the new version in use", before.promote !== false);
  return {
    elements: [
      measure && field("Learn", measure, { name: "measure" }),
      horizon.element,
      population.element,
      field("Method", method, { name: "method", hint: "Automatic takes what tests best." }),
      holdout && field("Test on", holdout, { name: "holdout" }),
      promote.element,
    ],
    read: () => ({
      measure: measure.value,
      horizon: horizon.read(),
      population: population.read(),
      method: method.value,
      holdout: holdout.value,
      promote: promote.input.checked ? undefined : false, // left out, an unusable version does not replace one in use
    }),
  };
}
