// The best plan at each size or budget, to beyond this plan's: where more stops paying.

import { actions, button, card, folded, note } from "../../core/dom.js";
import { actionButton } from "../../parts/buttons.js";
import { chart } from "../../parts/chart.js";
import { warnings } from "../../parts/notices.js";
import { table } from "../../parts/table.js";
import { measureOf } from "../../wording/measure.js";
import { capital, counted, estimate, exact, interval } from "../../wording/numbers.js";
import { warningText } from "../../wording/warnings.js";

const PATH = "seeds/frontier";
const MOST_SOURCES = 10_000;
const LEAST_SOURCES = 10;

export async function frontierCard(context, plan, asked, edits, signal) {
  const { model } = context;
  const { byCost, t, include, exclude, costs, unpriced, amounts, delays, min_cascades } = asked;
  const size = byCost ? plan.cost : plan.seeds.length;
  const limit = byCost
    ? { budget: 2 * (asked.budget ?? size) }
    : { k: Math.min(Math.max(2 * size, LEAST_SOURCES), MOST_SOURCES) };
  const json = { t, include, exclude, amounts, delays, min_cascades, ...(byCost && { costs, unpriced }), ...limit };
  const { points, by, warnings: all } = await context.ask(PATH, { json, signal });

  const said = new Set(plan.warnings.map((warning) => warningText(warning, model).title));
  const further = all.filter((warning) => !said.has(warningText(warning, model).title));
  const column = (name) => points.map((point) => point[name]);
  const [x, influence, lower, upper] = ["limit", "influence", "lower", "upper"].map(column);
  const use = ({ limit }) =>
    button("Use", () => edits.limit(by, limit), { class: "small", "aria-label": `Use ${exact(limit)}` });
  const columns = [
    { title: byCost ? "Budget" : "Count", number: true, cell: ({ limit }) => exact(limit) },
    { title: capital(measureOf(model)), number: true, cell: ({ influence }) => estimate(influence) },
    { title: "90% interval", number: true, cell: ({ lower, upper }) => interval(lower, upper) },
    { title: "Plan", cell: use },
  ];
  const download = () => context.download({ name: "best-plans", path: PATH, json });
  return card(
    "Where more stops paying",
    chart({
      series: [{ label: "Best plan found", slot: 0, x, influence, lower, upper }],
      steps: true,
      wholeNumbers: !byCost,
      description: `Expected ${measureOf(model)} of the best plan found, by ${byCost ? "budget" : "number of sources"}`,
      xTitle: byCost ? "Budget" : "Number of sources",
      yTitle: model.fitted.baseline ? `${capital(measureOf(model))} added` : `Expected ${measureOf(model)}`,
      xText: (x) => (byCost ? `Budget ${exact(x)}` : counted(x, "source")),
      mark: { x: size, y: plan.influence, label: asked.own ? "Your plan" : "This plan" },
    }),
    note("Each point on the line is the best plan found there."),
    warnings(
      further.map((warning) => ({ ...warning, about: "all plans in this chart" })),
      model,
    ),
    folded(
      "The numbers",
      table("Best plans", columns, points),
      actions(actionButton("Download these plans", download)),
    ),
  );
}
