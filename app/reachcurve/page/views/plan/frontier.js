// The best plan at each size or budget, to beyond this plan's: where more stops paying.

import { call } from "../../core/api.js";
import { actions, button, card, folded, h } from "../../core/dom.js";
import { counted, estimate, exact, interval } from "../../core/words.js";
import { csvButton } from "../../parts/buttons.js";
import { chart } from "../../parts/chart.js";
import { warnings } from "../../parts/notices.js";
import { table } from "../../parts/table.js";

const MOST_SOURCES = 10_000;
const LEAST_SOURCES = 10;

export async function frontierCard({ scope, signal }, plan, wanted, offer, edits) {
  const byBudget = offer.candidates !== undefined;
  const size = byBudget ? plan.cost : plan.seeds.length;
  const limit = byBudget
    ? { budget: 2 * (wanted.budget ?? size) }
    : { k: Math.min(Math.max(2 * size, LEAST_SOURCES), MOST_SOURCES) };
  const request = { query: scope, json: { ...offer, include: wanted.include, ...limit } };
  const frontier = await call("seeds/frontier", { ...request, signal });
  const { points, by } = frontier;
  const further = frontier.warnings.filter(({ code }) => !plan.warnings.some((shown) => shown.code === code));
  const column = (name) => points.map((point) => point[name]);
  const use = ({ limit }) =>
    button("Use", () => edits.limit(by, limit), { class: "small", "aria-label": `Use ${exact(limit)}` });
  const columns = [
    { title: byBudget ? "Budget" : "Count", number: true, cell: ({ limit }) => exact(limit) },
    { title: "Responses", number: true, cell: ({ influence }) => estimate(influence) },
    { title: "90% interval", number: true, cell: ({ lower, upper }) => interval(lower, upper) },
    { title: "Plan", cell: use },
  ];
  return card(
    "Where more stops paying",
    chart({
      series: [
        {
          label: "Best plan found",
          slot: 0,
          x: column("limit"),
          influence: column("influence"),
          lower: column("lower"),
          upper: column("upper"),
        },
      ],
      steps: true,
      wholeNumbers: !byBudget,
      description: `Expected responses of the best plan found, by ${byBudget ? "budget" : "number of sources"}`,
      xTitle: byBudget ? "Budget" : "Number of sources",
      xText: (x) => (byBudget ? `Budget ${exact(x)}` : counted(x, "source")),
      mark: { x: wanted.budget ?? size, label: "This plan" },
    }),
    warnings(further.map((warning) => ({ ...warning, about: "all plans in this chart" }))),
    folded(
      "The numbers",
      h(
        "div",
        { class: "stack" },
        table("Frontier", columns, points),
        actions(csvButton("Download the frontier", "frontier", "seeds/frontier", request)),
      ),
    ),
  );
}
