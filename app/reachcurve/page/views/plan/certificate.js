// How far a plan can be from the best one, among which plans, and why it ends where it does.

import { atLeast, atLeastPercent, atMost, capital, counted, exact } from "../../wording/numbers.js";

const LABEL = "Against the best plan";
const STOPS = {
  budget: "More would add to it, but does not fit the budget. ",
  no_gain: "No other source on offer would add a thousandth to it. ",
  no_candidates: "Every source on offer is in the plan. ",
  target: "The plan meets the target on average; a single campaign may fall short. ",
};

export const whyItStops = (plan) => STOPS[plan.stop_reason];

/** The plans that the claim ranges over. */
function rivals(plan, { own, byCost, k, budget, target, include = [] }) {
  const known = plan.considered + plan.left_out;
  const pool = plan.left_out ? `${exact(plan.considered)} of the ${exact(known)}` : `all ${exact(plan.considered)}`;
  let limit = "that reach the target";
  if (own || target === undefined) {
    limit = byCost
      ? `that cost up to ${exact(budget ?? plan.cost)}`
      : `of up to ${counted(k ?? plan.seeds.length, "source")}`;
  }
  return `plans ${limit}${include.length ? " with those you include" : ""}, from ${pool} sources`;
}

/** A figure for the plan's summary, or false where no claim would mean anything. */
export function certificate(model, plan, asked) {
  if (!plan.seeds.length) return false;
  if (!asked.own && asked.target !== undefined && plan.stop_reason !== "target") {
    return ["Target", "Not reached", `this plan comes closest to ${exact(asked.target)}`];
  }
  if (model.verdict === "unusable") return [LABEL, "Cannot tell", "as this version is unusable"];
  if (plan.considered <= plan.seeds.length) return [LABEL, "Not compared", "as no other source is on offer"];

  const among = rivals(plan, asked);
  const proven = (best) => [
    LABEL,
    model.verdict === "good" ? `Proven ${best}` : `${capital(best)} by a weak model`,
    `Among ${among}, by this model.`,
  ];
  if (plan.stop_reason === "target") {
    if (plan.optimal) return proven(asked.byCost ? "cheapest" : "smallest");
    const bound = plan.cost_lower_bound;
    const least = asked.byCost ? atLeast(bound) : counted(Math.ceil(bound - 1e-9), "source");
    return ["The best plan needs", `${least} or more`, `Among ${among}.`];
  }
  if (plan.optimal) return proven("best");
  const share = `At least ${atLeastPercent(Math.min(plan.share_of_best, 0.999))}`;
  return [LABEL, share, `Among ${among}, none brings over ${atMost(plan.upper_bound)}.`];
}
