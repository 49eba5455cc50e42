// Curves: what each of several sets brings over time.

import { call } from "../core/api.js";
import { actions, announce, button, card, h, named, note } from "../core/dom.js";
import { duration, estimate, interval, some } from "../core/words.js";
import { csvButton, shareButton } from "../parts/buttons.js";
import { MOST_SERIES, swatch, timeChart } from "../parts/chart.js";
import { checkbox, deadlineField, form } from "../parts/fields.js";
import { warnings } from "../parts/notices.js";
import { panel } from "../parts/panel.js";
import { picker, strongest } from "../parts/picker.js";
import { table } from "../parts/table.js";

const LETTERS = [..."abcdefghij"].slice(0, MOST_SERIES);
const TIMES_PAST_HORIZON = 24;

const setName = (slot) => `Set ${LETTERS[slot].toUpperCase()}`;

export async function curvesView(context) {
  const { params, model } = context;
  let initial = LETTERS.map((letter) => params.getAll(letter));
  if (initial.every((sources) => !sources.length)) {
    const [first, second] = await strongest(context, 2);
    initial = second ? [[first], [second], [first, second]] : [[first]];
  }
  const results = panel(context.signal, { role: "region", "aria-label": "Results" });
  const deadline = deadlineField(model, params.get("t"));
  const logarithmic = checkbox("Stretch the early times (log scale)", params.has("log"));
  const pickers = [];
  const sets = h("div", { class: "stack" });
  const more = button("Add a set", () => addSet([]).input.focus());

  function addSet(sources) {
    const slot = pickers.length;
    pickers.push(picker(context, { label: [swatch(slot), setName(slot)], initial: sources, onChange: update }));
    sets.append(pickers[slot].element);
    more.hidden = pickers.length === MOST_SERIES;
    return pickers[slot];
  }

  function update() {
    const chosen = pickers
      .map((one, slot) => ({ slot, sources: one.chosen() }))
      .filter(({ sources }) => sources.length);
    const log = logarithmic.input.checked;
    const lettered = Object.fromEntries(chosen.map(({ slot, sources }) => [LETTERS[slot], sources]));
    context.remember({ ...lettered, t: deadline.input.value.trim(), log: log ? 1 : null });
    results.show((signal) =>
      chosen.length
        ? comparison(context, chosen, deadline.t(), log, signal)
        : card("Pick some sources", note("Each set gets a curve.")),
    );
  }

  initial.slice(0, initial.findLastIndex((sources) => sources.length) + 1).forEach(addSet);
  update();
  const controls = form(
    update,
    { class: "card", onchange: update },
    h("h2", {}, "Compare sets of sources"),
    sets,
    actions(more),
    deadline.element,
    logarithmic.element,
  );
  return h("div", { class: "split" }, controls, results.element);
}

async function comparison({ scope, model }, chosen, t, logarithmic, signal) {
  const sets = chosen.map(({ sources }) => sources);
  const ask = (times) => call("influence", { query: scope, json: { sets, t: times }, signal });
  let [then, whole] = await Promise.all([ask(t), ask()]);
  const [deadline] = then.t;
  if (deadline > model.horizon) {
    const step = (deadline - model.horizon) / TIMES_PAST_HORIZON;
    const later = Array.from({ length: TIMES_PAST_HORIZON }, (_, index) => deadline - step * index);
    whole = await ask([...whole.t, ...later.reverse()]);
  }
  const rows = chosen.map(({ slot }, index) => ({ slot, ...then.results[index] }));
  const label = ({ sources }) => some(sources, 3, sources.length, " + ");
  const series = rows.map((row, index) => ({ ...whole.results[index], x: whole.t, slot: row.slot, label: label(row) }));
  const within = `within ${duration(deadline, then.time_unit)}`;
  const columns = [
    { title: "Set", cell: ({ slot }) => h("span", { class: "tight" }, swatch(slot), LETTERS[slot].toUpperCase()) },
    { title: "Sources", cell: (row) => named(label(row)) },
    { title: "Responses", number: true, cell: (row) => h("b", {}, estimate(row.influence[0])) },
    { title: "90% interval", number: true, cell: (row) => interval(row.lower[0], row.upper[0]) },
  ];
  announce(`${rows.map((row) => `${setName(row.slot)}: ${estimate(row.influence[0])}`).join(", ")} ${within}.`);
  const concerns = rows.flatMap((row, index) =>
    [
      ...new Map([...series[index].warnings, ...row.warnings].map((warning) => [warning.message, warning])).values(),
    ].map((warning) => ({ ...warning, about: setName(row.slot) })),
  );
  return [
    card(
      "Expected responses over time",
      timeChart(series, then.time_unit, deadline, logarithmic),
      note("A band is a 90% interval for the average over many such campaigns. A single campaign varies more."),
    ),
    card(
      `Expected responses ${within}`,
      table("Sets", columns, rows),
      warnings(concerns),
      actions(
        csvButton("Download the curves", "curves", "influence", { query: scope, json: { sets, t: whole.t } }),
        shareButton(scope),
      ),
    ),
  ];
}
