// Response to spend: what each source alone brings at each amount.

import { card, h, named, note } from "../../core/dom.js";
import { askingView } from "../../parts/asking.js";
import { chart } from "../../parts/chart.js";
import { deadlineField } from "../../parts/fields.js";
import { caution, warnings } from "../../parts/notices.js";
import { picker } from "../../parts/picker.js";
import { FOLLOWS_DEMAND, hasSpend, measureOf, regionsOf } from "../../wording/measure.js";
import { capital, duration, estimate, interval } from "../../wording/numbers.js";
import { noSpend } from "./split.js";

const PATH = "allocation/responses";
const MOST_DRAWN = 12;

export function responsesView(context) {
  const { model, params } = context;
  if (!hasSpend(model)) return noSpend(model);
  const sources = picker(context, { label: "Only these sources", name: "sources", initial: params.getAll("source") });
  const deadline = deadlineField(context);

  async function ask(signal) {
    const query = { source: await sources.read(), t: deadline.read() };
    const answer = await context.ask(PATH, { query, signal });
    return { draw: () => draw(answer, model), download: { name: "response-to-spend", path: PATH, query } };
  }
  return askingView(context, {
    controls: [h("h2", {}, "What does more spend bring?"), deadline.element, sources.element],
    state: () => ({ source: sources.chosen(), t: deadline.text() }),
    ask,
    downloadLabel: "Download the curves",
  });
}

function draw(answer, model) {
  const curves = answer.curves.slice(0, MOST_DRAWN);
  const top = Math.max(...curves.flatMap(({ upper }) => upper));
  const concerns = [...answer.warnings, ...curves.flatMap((curve) => curve.warnings)];
  return card(
    `${capital(measureOf(model))} that each source adds alone within ${duration(answer.t, answer.time_unit)}`,
    note(
      "The band is a 90% interval for the average. Grey parts lie outside the amounts that were tried, so the curve " +
        "is a guess there. Beside other sources, each adds less.",
      model.fitted.timeline &&
        ` Amounts are those of one period${regionsOf(model).length ? " in an average region" : ""}.`,
      answer.curves.length > MOST_DRAWN && ` These are the first ${MOST_DRAWN}; pick others by name.`,
    ),
    warnings(
      concerns.filter(({ code }) => code !== "curves_cut"),
      model,
    ),
    h(
      "div",
      { class: "multiples" },
      curves.map((curve) => sourceChart(curve, top, model)),
    ),
    caution(...FOLLOWS_DEMAND),
  );
}

function sourceChart(curve, top, model) {
  const { source, amounts, usual, least_tried: least, most_tried: most } = curve;
  const atUsual = curve.influence[amounts.indexOf(usual)];
  return h(
    "section",
    { "aria-label": source },
    h("h3", {}, named(source)),
    h("small", {}, `Tried at ${interval(least, most)}. Its usual ${estimate(usual)} adds ${estimate(atUsual)}.`),
    chart({
      series: [{ ...curve, x: amounts, slot: 0, label: "Adds" }],
      description: `Expected ${measureOf(model)} by amount, with its 90% interval`,
      xTitle: "Amount",
      xText: (x) => `At ${estimate(x)}`,
      mark: { x: usual, y: atUsual, label: "Usual" },
      tried: [least, most],
      top,
    }),
  );
}
