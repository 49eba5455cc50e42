// How far a plan can be from the best one, and why it ends where it does.

import { atLeast, atLeastPercent, atMost, counted } from "../../core/words.js";

const LABEL = "Against the best plan";
const STOPS = {
  budget: "More would add responses, but does not fit the budget. ",
  no_gain: "No other source would add a thousandth of these responses. ",
  no_candidates: "Every source on offer is in the plan. ",
  target: "The plan meets the target on average; a single campaign may fall short. ",
};

export const whyItStops = (plan) => STOPS[plan.stop_reason];

export function certificate(plan, priced) {
  if (plan.cost_lower_bound != null) {
    if (plan.optimal) return [LABEL, priced ? "Proven cheapest" : "Proven smallest", "under this model"];
    const least = priced ? atLeast(plan.cost_lower_bound) : counted(Math.ceil(plan.cost_lower_bound - 1e-9), "source");
    return ["Any plan for this target needs", `${least} or more`, "under this model"];
  }
  const byCost = priced && !plan.warnings.some(({ code }) => code === "compared_by_size");
  const rivals = "stop_reason" in plan ? "within these limits" : byCost ? "at this cost" : "of this size";
  if (plan.optimal ?? plan.share_of_best === 1) return [LABEL, "Proven best", `${rivals}, under this model`];
  return [
    LABEL,
    `At least ${atLeastPercent(plan.share_of_best)}`,
    `under this model, no plan ${rivals} brings over ${atMost(plan.upper_bound)}`,
  ];
}
