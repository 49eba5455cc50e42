// Versions: how each tested, how their curves differ, and which one is in use.

import { card, h, linkButton, note } from "../../core/dom.js";
import { MOST_SERIES, timeChart } from "../../parts/chart.js";
import { checkbox, form } from "../../parts/fields.js";
import { caution, warnings } from "../../parts/notices.js";
import { panel } from "../../parts/panel.js";
import { picker, strongest } from "../../parts/picker.js";
import { bar, table } from "../../parts/table.js";
import { verdictTag } from "../../parts/verdict.js";
import { measureOf } from "../../wording/measure.js";
import { counted, duration, estimate, interval, moment } from "../../wording/numbers.js";
import { METHODS, aboutTheTest, againstRules } from "../../wording/verdicts.js";
import { useButton } from "./summary.js";

export async function versionsView(context) {
  const { models, model, params } = context;
  const asked = params.getAll("compare").map(Number);
  const first = asked.length ? asked : [model, models.find((one) => one !== model)].map((one) => one?.version);
  const ticks = new Map(
    models.map((one) => [
      one,
      checkbox(h("b", { class: "tight" }, `Version ${one.version}`), first.includes(one.version)),
    ]),
  );
  const ticked = () => models.filter((one) => ticks.get(one).input.checked);
  const initial = params.has("source") ? params.getAll("source") : await strongest(context, 2);
  const sources = picker(context, {
    label: "Sources to compare on",
    initial,
    models: () => [...new Set([...ticked(), model])],
  });

  async function ask(signal) {
    const chosen = await sources.read();
    context.remember({ compare: ticked().map(({ version }) => version), source: chosen });
    return comparison(context, ticked(), chosen, signal);
  }
  const element = form(() => {}, { class: "stack" }, listCard(context, ticks));
  const curves = panel(context.signal, { ask, form: element, label: "Curves by version" });
  element.append(card("The ticked versions on one set", sources.element, curves.element));
  return element;
}

function listCard(context, ticks) {
  const { models } = context;
  const scored = models.map((model) => model.held_out).filter(Boolean);
  const worst = Math.max(...scored.flatMap((one) => [one.absolute_error, one.baseline_absolute_error]));
  const tests = [...new Set(scored.map((one) => one.split_id))];
  const lines = (first, second) => [first, h("small", {}, second)];

  function misses(model) {
    const one = model.held_out;
    if (model.verdict === "unusable") return "–";
    if (!one) return lines("Not tested", "too few campaigns");
    if (one.absolute_error === null) return lines("Not measured", "by the release that trained it");
    const test = tests.length > 1 ? `, on test ${tests.length - tests.indexOf(one.split_id)}` : "";
    const bars = [
      bar(one.absolute_error / worst, estimate(one.absolute_error)),
      bar(one.baseline_absolute_error / worst, estimate(one.baseline_absolute_error), "rival"),
    ];
    return lines(bars, (againstRules(model) ?? "too few campaigns to compare") + test);
  }

  const trainedOn = ({ data, method, measure, horizon, time_unit: unit }) =>
    lines(
      counted(data.cascades, "campaign"),
      `${METHODS[method]}: ${measureOf({ measure })} up to ${duration(horizon, unit)}`,
    );
  const use = (model) =>
    model.promoted ? h("span", { class: "tag" }, "In use") : useButton(model, context, { class: "small" });
  const columns = [
    { title: "Compare", cell: (model) => lines(ticks.get(model).element, moment(model.created_at)) },
    { title: "Verdict", cell: verdictTag },
    { title: "Status", cell: use },
    { title: "Report", cell: (model) => linkButton("Report", context.linkWith(model, "report"), "small") },
    { title: "Typical miss, and that of each source's average", cell: misses },
    { title: "Trained on", cell: trainedOn },
  ];
  return card(
    "Versions",
    table("Versions", columns, models),
    tests.length > 1 &&
      caution(
        "These versions took different tests",
        "Only misses on the same test can be compared directly. Across tests, compare each version with each source's average.",
      ),
    note(aboutTheTest(context.model), " The version in use answers everyone who chooses no other."),
  );
}

async function comparison(context, models, sources, signal) {
  if (!models.length || !sources.length) return note("Tick versions above, and pick some sources.");
  if (models.length > MOST_SERIES) return note(`Tick at most ${MOST_SERIES} versions.`);
  if (models.some(({ measure }) => measure !== models[0].measure)) {
    return note("Some of these forecast responses, and some revenue. Tick versions of one kind.");
  }
  const ask = (model, t) =>
    context.ask("influence", { json: { sets: [sources], t, unknown: "ignore" }, signal }, model);
  const shortest = models.reduce((a, b) => (b.horizon < a.horizon ? b : a));
  const { t, time_unit: unit } = await ask(shortest);
  const answers = await Promise.all(models.map((model) => ask(model, t)));
  const series = models.map((model, slot) => ({
    ...answers[slot].results[0],
    x: t,
    slot,
    model,
    label: `Version ${model.version}`,
  }));
  const columns = [
    { title: "Version", cell: ({ label }) => label },
    { title: `Within ${duration(t.at(-1), unit)}`, number: true, cell: ({ influence }) => estimate(influence.at(-1)) },
    { title: "90% interval", number: true, cell: ({ lower, upper }) => interval(lower.at(-1), upper.at(-1)) },
  ];
  return [
    h(
      "div",
      { class: "pair" },
      h("div", { class: "stack" }, timeChart(series, shortest)),
      h("div", {}, table("Answers by version", columns, series)),
    ),
    warnings(series.flatMap(({ warnings, label, model }) => warnings.map((one) => ({ ...one, about: label, model })))),
  ];
}
