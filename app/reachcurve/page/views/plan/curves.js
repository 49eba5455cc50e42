// Curves: what each of several sets brings over time.

import { actions, announce, button, card, h, named, note, stack } from "../../core/dom.js";
import { askingView, waitingFor } from "../../parts/asking.js";
import { MOST_SERIES, swatch, timeChart } from "../../parts/chart.js";
import { checkbox, deadlineField } from "../../parts/fields.js";
import { warnings } from "../../parts/notices.js";
import { strongest } from "../../parts/picker.js";
import { table } from "../../parts/table.js";
import { runPicker, termsText } from "../../parts/terms.js";
import { measureOf } from "../../wording/measure.js";
import { capital, duration, estimate, interval, some } from "../../wording/numbers.js";

const LETTERS = [..."ABCDEFGHIJ"].slice(0, MOST_SERIES);
const TIMES_PAST_HORIZON = 24;

const parameterOf = (slot) => LETTERS[slot].toLowerCase();
const setName = (slot) => `Set ${LETTERS[slot]}`;

export async function curvesView(context) {
  const { params } = context;
  let initial = LETTERS.map((_, slot) => params.getAll(parameterOf(slot)));
  if (initial.every((sources) => !sources.length)) {
    const [first, second] = await strongest(context, 2);
    initial = second ? [[first], [second], [first, second]] : [[first]];
  }
  const deadline = deadlineField(context);
  const logarithmic = checkbox("Stretch the early times (log scale)", params.has("log"));
  const [pickers, sets] = [[], stack()];
  const more = button("Add a set", () => addSet([]).input.focus());

  function addSet(sources) {
    const slot = pickers.length;
    const [name, prefix] = [setName(slot), `${parameterOf(slot)}_`];
    pickers.push(runPicker(context, { label: [swatch(slot), name], name, prefix, initial: sources }));
    sets.append(pickers[slot].element);
    more.hidden = pickers.length === MOST_SERIES;
    return pickers[slot];
  }

  async function ask(signal) {
    const all = await Promise.all(pickers.map(async (one, slot) => ({ slot, ...(await one.read()) })));
    const chosen = all.filter(({ sources }) => sources.length);
    if (!chosen.length) return waitingFor("Pick some sources. Each set gets a curve.");
    return comparison(context, chosen, deadline.read(), logarithmic.input.checked, signal);
  }

  const state = () => ({
    ...Object.fromEntries(pickers.map((one, slot) => [parameterOf(slot), one.chosen()])),
    ...Object.assign({}, ...pickers.map((one) => one.terms())),
    t: deadline.text(),
    log: logarithmic.input.checked ? 1 : null,
  });

  initial.slice(0, initial.findLastIndex((sources) => sources.length) + 1).forEach(addSet);
  return askingView(context, {
    controls: [h("h2", {}, "Compare sets of sources"), sets, actions(more), deadline.element, logarithmic.element],
    state,
    ask,
    downloadLabel: "Download the curves",
  });
}

/** The model's own times up to its horizon, the deadline, and even steps to a deadline that is past the horizon. */
function timesTo(deadline, own) {
  const step = Math.max(deadline - own.at(-1), 0) / TIMES_PAST_HORIZON;
  const later = Array.from({ length: TIMES_PAST_HORIZON }, (_, index) => deadline - step * index);
  return [...new Set([...own, ...later])].sort((a, b) => a - b);
}

/** Sets may differ only in their amounts and starts, so each source is followed by those. */
function withTerms({ sources, amounts, delays }, unit) {
  const [amountOf, delayOf] = [amounts, delays].map((terms) => new Map(Object.entries(terms ?? {})));
  return sources.map((source) => {
    const terms = termsText({ amount: amountOf.get(source), delay: delayOf.get(source) }, unit);
    return terms ? `${source} (${terms})` : source;
  });
}

/** The server numbers the sets of a file from 1. Quoted cells are passed over, as a name may hold a line break. */
const lettered = (rows) => (csv) =>
  csv.replace(/"[^"]*"|^(\d+)(?=,)/gm, (cell, number) => {
    if (!number) return cell;
    const { slot, runs, sources } = rows[number - 1];
    const special = runs.filter((run) => !sources.includes(run)).join(" + ");
    return special ? `"${LETTERS[slot]}: ${special.replaceAll('"', '""')}"` : LETTERS[slot];
  });

async function comparison(context, chosen, deadline, logarithmic, signal) {
  const { model } = context;
  const ask = (json) => context.ask("influence", { json, signal });
  const atDeadline = ({ slot, ...set }) =>
    ask({ sets: [set], t: deadline }).catch((error) => {
      if (["unknown_source", "no_amounts"].includes(error.code)) error.field = setName(slot);
      throw error;
    });
  const [own, ...answers] = await Promise.all([ask({ sets: [[]] }), ...chosen.map(atDeadline)]);
  const json = { sets: chosen.map(({ slot, ...set }) => set), t: timesTo(deadline, own.t) };
  const whole = await ask(json);

  const rows = chosen.map(({ slot, ...set }, index) => {
    const runs = withTerms(set, model.time_unit);
    return {
      ...answers[index].results[0],
      slot,
      runs,
      label: setName(slot),
      detail: some(runs, 3, runs.length, " + "),
    };
  });
  const series = rows.map((row, index) => ({ ...row, ...whole.results[index], x: whole.t }));
  const concerns = [...rows, ...series].flatMap((one) => one.warnings.map((each) => ({ ...each, about: one.label })));
  const within = `within ${duration(deadline, model.time_unit)}`;
  const [{ baseline, baseline_lower: least, baseline_upper: most }] = answers;
  const columns = [
    { title: "Set", cell: ({ slot }) => h("span", { class: "tight" }, swatch(slot), LETTERS[slot]) },
    { title: "Sources", cell: ({ runs }) => named(some(runs, 12, runs.length, " + ")) },
    {
      title: `${capital(measureOf(model))}${baseline ? " added" : ""}`,
      number: true,
      cell: (row) => h("b", {}, estimate(row.influence[0])),
    },
    { title: "90% interval", number: true, cell: (row) => interval(row.lower[0], row.upper[0]) },
  ];
  function draw() {
    announce(`${rows.map((row) => `${row.label}: ${estimate(row.influence[0])}`).join(", ")} ${within}.`);
    return [
      card(
        `Expected ${measureOf(model)} ${within}`,
        table("Sets", columns, rows),
        baseline &&
          note(
            `That is on top of the ${estimate(baseline[0])} that would come with no campaign (${interval(least[0], most[0])}).`,
          ),
        warnings(concerns, model),
      ),
      card(
        `Expected ${measureOf(model)} over time`,
        timeChart(series, model, { deadline, logarithmic, baseline: whole.baseline }),
        note(
          "A band is a 90% interval for what the set brings on average, over many such campaigns. A single campaign varies more.",
        ),
      ),
    ];
  }
  return { draw, download: { name: "curves", path: "influence", json, edit: lettered(rows) } };
}
