// Versions: how each did on held-out cascades, how their curves differ, and which one is in use.

import { go } from "../core/address.js";
import { call } from "../core/api.js";
import { announce, button, card, fill, h, note } from "../core/dom.js";
import { counted, duration, estimate, exact, interval, moment, percent } from "../core/words.js";
import { actionButton } from "../parts/buttons.js";
import { MOST_SERIES, timeChart } from "../parts/chart.js";
import { checkbox } from "../parts/fields.js";
import { warnings } from "../parts/notices.js";
import { panel } from "../parts/panel.js";
import { picker, strongest } from "../parts/picker.js";
import { BASELINE, againstBaseline, overlapOrigin, report } from "../parts/report.js";
import { bar, table } from "../parts/table.js";

const CANDIDATES = {
  crowd: "One audience that all sources share",
  relays: "Links, from responders who pass things on",
  combinations: "Segments, from cascades that combine sources",
  people: "Segments, from who responded",
  tcoverage: "TCoverage, as in the paper",
};

export async function versionsView(context) {
  const { models, model, params } = context;
  const asked = params.getAll("compare").map(Number);
  const other = models.find((one) => one !== model);
  const compared = new Set(
    asked.length ? models.filter(({ version }) => asked.includes(version)) : [model, other].filter(Boolean),
  );
  const curves = panel(context.signal, { role: "region", "aria-label": "Curves by version" });
  const initial = params.has("source") ? params.getAll("source") : await strongest(context, 2);
  const sources = picker(context, { label: "Sources to compare on", initial, onChange: update });
  let reported = models.find(({ version }) => String(version) === params.get("report")) ?? model;
  const detail = h("div", { class: "stack", tabindex: -1 }, detailCard(reported));
  const ticked = () => models.filter((one) => compared.has(one));
  const state = () => ({
    compare: ticked().map(({ version }) => version),
    source: sources.chosen(),
    report: reported.version,
  });

  function update() {
    context.remember(state());
    curves.show((signal) => comparison(context.scope, ticked(), sources.chosen(), signal));
  }

  function open(one) {
    fill(detail, detailCard((reported = one))).focus();
    context.remember(state());
  }

  async function promote({ version }) {
    await call(`models/${version}/promote`, { method: "POST", query: { dataset: context.scope.dataset } });
    announce(`Version ${version} is now in use.`);
    if (!context.signal.aborted) go(context.link("versions", { ...state(), model: null }));
  }

  function tick(one) {
    const { input, element } = checkbox(h("b", { class: "tight" }, `Version ${one.version}`), compared.has(one));
    input.addEventListener("change", () => {
      compared[input.checked ? "add" : "delete"](one);
      update();
    });
    return element;
  }

  update();
  return [
    listCard(models, { tick, open, promote }),
    h("div", { class: "pair" }, card("The ticked versions on one set", sources.element, curves.element), detail),
  ];
}

function listCard(models, { tick, open, promote }) {
  const scored = models.map((model) => model.held_out).filter(Boolean);
  const worst = Math.max(...scored.flatMap((one) => [one.error, one.baseline_error]));
  const tests = [...new Set(scored.map((one) => one.split_id))];
  const lines = (first, second) => [first, h("small", {}, second)];

  function errors({ held_out: one }) {
    if (!one) return lines("Not tested", "too few cascades");
    const test = tests.length > 1 ? `, on test ${tests.length - tests.indexOf(one.split_id)}` : "";
    const bars = [
      bar(one.error / worst, estimate(one.error)),
      bar(one.baseline_error / worst, estimate(one.baseline_error), "baseline"),
    ];
    return lines(bars, againstBaseline(one) + test);
  }

  function use(model) {
    if (model.promoted) return h("span", { class: "tag good" }, "In use");
    return actionButton("Promote", () => promote(model), {
      class: "small",
      "aria-label": `Promote version ${model.version}`,
    });
  }

  const details = (model) =>
    button(model.warnings.length ? counted(model.warnings.length, "warning") : "Show", () => open(model), {
      class: "small tight",
    });
  const columns = [
    { title: "Compare", cell: (model) => lines(tick(model), moment(model.created_at)) },
    { title: "Status", cell: use },
    { title: "Held-out error, and the baseline's", cell: errors },
    { title: "Overlap", cell: (model) => lines(...overlapOrigin(model)) },
    {
      title: "Trained on",
      cell: (model) =>
        lines(
          counted(model.data.cascades, "cascade"),
          `${model.method}, to ${duration(model.horizon, model.time_unit)}`,
        ),
    },
    { title: "Report", cell: details },
  ];
  return card(
    "Versions",
    table("Versions", columns, models),
    tests.length > 1 &&
      warnings([
        {
          code: "other_tests",
          message:
            "Only errors on the same test can be compared directly. Across tests, compare each version with its own baseline.",
        },
      ]),
    note(BASELINE, " The version in use answers everyone who names no other; promote an earlier one to go back."),
  );
}

async function comparison(scope, models, sources, signal) {
  if (!models.length || !sources.length) return note("Tick versions above, and pick some sources.");
  if (models.length > MOST_SERIES) return note(`Tick at most ${MOST_SERIES} versions.`);
  const ask = (model, t) =>
    call("influence", {
      query: { ...scope, model: model.version },
      json: { sets: [sources], t, unknown: "ignore" },
      signal,
    });
  const shortest = models.reduce((a, b) => (b.horizon < a.horizon ? b : a));
  const { t, time_unit: unit } = await ask(shortest);
  const answers = await Promise.all(models.map((model) => ask(model, t)));
  const series = answers.map((one, slot) => ({ ...one.results[0], x: t, slot, label: `Version ${one.model_version}` }));
  const columns = [
    { title: "Version", cell: ({ label }) => label },
    { title: `Within ${duration(t.at(-1), unit)}`, number: true, cell: ({ influence }) => estimate(influence.at(-1)) },
    { title: "90% interval", number: true, cell: ({ lower, upper }) => interval(lower.at(-1), upper.at(-1)) },
  ];
  return [
    timeChart(series, unit),
    table("Responses by version", columns, series),
    warnings(series.flatMap((one) => one.warnings.map((warning) => ({ ...warning, about: one.label })))),
  ];
}

function detailCard(model) {
  const { data, held_out: scored } = model;
  const columns = [
    {
      title: "Way to model the data",
      cell: ({ name, note }) => [CANDIDATES[name] ?? name, note && h("small", {}, note)],
    },
    { title: "Error", number: true, cell: ({ held_out_error: error }) => (error === null ? "–" : estimate(error)) },
    { title: "Weight", number: true, cell: ({ share }) => percent(share) },
  ];
  const late = data.events_past_horizon
    ? ` ${exact(data.events_past_horizon)} later than the horizon were left out.`
    : "";
  return card(
    `Report of version ${model.version}`,
    report(model, [
      scored?.combined && [
        "Error on combined sources",
        estimate(scored.combined.error),
        againstBaseline(scored.combined),
      ],
    ]),
    table("What training tried", columns, model.fitted.candidates),
    note(
      `Learned from ${counted(data.events, "response")} to ${counted(data.sources, "source")}, at most ${exact(data.largest_set)} at a time.${late}`,
    ),
  );
}
