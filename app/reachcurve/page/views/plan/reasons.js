// Why a source was picked or was not, and whose audience it shares among all sources.

import { card, h, named, note } from "../../core/dom.js";
import { warnings } from "../../parts/notices.js";
import { later } from "../../parts/panel.js";
import { bar, table } from "../../parts/table.js";
import { estimate, exact, percent } from "../../wording/numbers.js";

const MOST_SHOWN = 5;

export function reasonCard(context, plan, { source, in_plan: inPlan, message }, signal) {
  async function neighbours(signal) {
    const found = await context.ask("overlap", { query: { source, t: plan.t, top: MOST_SHOWN }, signal });
    const picked = (other) => plan.seeds.some((seed) => seed.source === other) && h("span", { class: "tag" }, "picked");
    const columns = [
      { title: "Who shares its audience", cell: ({ source }) => [named(source), picked(source)] },
      { title: "Share of it", cell: ({ share }) => bar(share, percent(share)) },
      { title: "Shared", number: true, cell: ({ shared }) => estimate(shared) },
      { title: "Past campaigns", number: true, cell: ({ cascades }) => exact(cascades) },
    ];
    if (found.sources.length) return table("Who shares its audience", columns, found.sources);
    const unknown = found.warnings.filter(({ code }) => code === "overlap_unknown");
    return warnings(unknown, context.model) || note("No other source shares a thousandth of its audience.");
  }
  return card([inPlan ? "Why " : "Why not ", named(source), "?"], h("p", {}, message), later(signal, neighbours));
}
