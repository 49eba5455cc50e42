// Train: the settings, and the runs that they start.

import { Mistake, call } from "../../core/api.js";
import { actions, h, named, note, stack } from "../../core/dom.js";
import { actionButton } from "../../parts/buttons.js";
import { checkbox, durationField, field, form, numberField, select } from "../../parts/fields.js";
import { counted } from "../../wording/numbers.js";
import { METHODS } from "../../wording/verdicts.js";
import { liftTests } from "./experiments.js";
import { runs } from "./runs.js";

const HOLDOUTS = [
  ["auto", "Automatic"],
  ["date", "The latest campaigns"],
  ["random", "Campaigns drawn at random"],
];
const MEASURES = [
  ["responses", "The number of responses"],
  ["value", "Revenue, or other value"],
];
const BASELINES = [
  ["", "Automatic"],
  ["true", "Learn it"],
  ["false", "Take it to be nothing"],
];
const TIMELINES = [
  ["", "Automatic"],
  ["true", "Periods that follow one another"],
  ["false", "Separate campaigns"],
];
const AGEING = [
  ["", "Automatic"],
  ["none", "Count as much as new ones"],
  ["fade", "Fade with a half-life"],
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

function ageingFields(dataset, before) {
  const fades = before != null && before !== "none";
  const halfLife = durationField("Half-life", dataset.time_unit, {
    name: "half_life",
    value: fades ? before : null,
    hint: "A campaign this old counts half.",
  });
  const oninput = () => (halfLife.element.hidden = how.value !== "fade");
  const how = select(AGEING, fades ? "fade" : before, { oninput });
  oninput();
  function read() {
    if (how.value !== "fade") return how.value || undefined;
    if (halfLife.text() === "") throw new Mistake("half_life", "Give a time, such as 90d.");
    return halfLife.read();
  }
  const hint = "Automatic lets them fade as far as later campaigns bear out.";
  return { elements: [field("Old campaigns", how, { hint }), halfLife.element], read };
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
    expects: "Give a number that is no less than the responses of your largest campaign.",
  });
  const measure = dataset.cascades_with.values > 0 && select(MEASURES, before.measure);
  const method = select(Object.entries(METHODS), before.method);
  const holdout = dataset.cascades_with.start === dataset.cascades && select(HOLDOUTS, before.holdout);
  const { start: dated, counts, amounts } = dataset.cascades_with;
  const baseline =
    (dataset.controls + counts + amounts > 0 || before.baseline != null) && select(BASELINES, String(before.baseline));
  const ageing = dated > 1 && ageingFields(dataset, before.half_life);
  const timeline = dated === dataset.cascades && counts > 0 && select(TIMELINES, String(before.timeline));
  const tests = timeline && liftTests(dataset, before.experiments);
  const promote = checkbox("Put the new version in use", before.promote !== false);
  return {
    elements: [
      measure && field("Learn", measure, { name: "measure" }),
      timeline &&
        field("Take the data for", timeline, {
          name: "timeline",
          hint: "Periods, such as weeks, get a season, a trend and carry-over.",
        }),
      tests.element,
      horizon.element,
      population.element,
      baseline &&
        field("What comes with no campaign", baseline, {
          name: "baseline",
          hint: "Automatic learns it for periods, or if the data has times when nothing ran.",
        }),
      ageing.elements,
      field("Method", method, { name: "method", hint: "Automatic takes what tests best." }),
      holdout && field("Test on", holdout, { name: "holdout" }),
      promote.element,
    ],
    read: () => ({
      measure: measure.value,
      horizon: horizon.read(),
      population: population.read(),
      baseline: baseline.value ? baseline.value === "true" : undefined,
      timeline: timeline.value ? timeline.value === "true" : undefined,
      experiments: tests.read?.(),
      half_life: ageing.read?.(),
      method: method.value,
      holdout: holdout.value,
      promote: promote.input.checked ? undefined : false, // left out, an unusable version does not replace one in use
    }),
  };
}
