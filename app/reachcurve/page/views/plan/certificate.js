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

function poolOf({ considered, left_out: others }) {
  return `${others ? `${exact(considered)} of the ${exact(considered + others)}` : `all ${exact(considered)}`} sources`;
}

const claim = (model, best) => `${capital(best)} by ${model.verdict === "good" ? "this" : "a weak"} model`;
const OF_THE_SEARCH = "That is about the search, not about how right the estimates are.";
const shareOfBest = (plan) => `At least ${atLeastPercent(Math.min(plan.share_of_best, 0.999))}`;

/** The plans that the claim ranges over. */
function rivals(plan, { own, byCost, k, budget, target, include = [] }) {
  let limit = "that reach the target";
  if (own || target === undefined) {
    limit = byCost
      ? `that cost up to ${exact(budget ?? plan.cost)}`
      : `of up to ${counted(k ?? plan.seeds.length, "source")}`;
  }
  return `plans ${limit}${include.length ? " with those you include" : ""}, from ${poolOf(plan)}`;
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
  const proven = (best) => [LABEL, claim(model, best), `Among ${among}. ${OF_THE_SEARCH}`];
  if (plan.stop_reason === "target") {
    if (plan.optimal) return proven(asked.byCost ? "cheapest" : "smallest");
    const bound = plan.cost_lower_bound;
    const least = asked.byCost ? atLeast(bound) : counted(Math.ceil(bound - 1e-9), "source");
    return ["The best plan needs", `${least} or more`, `Among ${among}.`];
  }
  if (plan.optimal) return proven("best");
  return [LABEL, shareOfBest(plan), `Among ${among}, none brings over ${atMost(plan.upper_bound)} by this model.`];
}

/** The same for the split of a budget. */
export function splitCertificate(model, split, { target }) {
  const [label, met] = ["Against the best split", split.cost_lower_bound !== null];
  if (target !== undefined && !met) return ["Target", "Not reached", `this split comes closest to ${exact(target)}`];
  if (model.verdict === "unusable") return [label, "Cannot tell", "as this version is unusable"];
  const money = exact(Number((split.cost + split.budget_left).toPrecision(12)));
  const among = `Among splits ${met ? "that reach the target" : `of up to ${money}`} over ${poolOf(split)}, within the limits`;
  if (split.optimal) return [label, claim(model, met ? "cheapest" : "best"), `${among}. ${OF_THE_SEARCH}`];
  if (met) return ["The best split needs", `${atLeast(split.cost_lower_bound)} or more`, `${among}.`];
  return [label, shareOfBest(split), `${among}, none brings over ${atMost(split.upper_bound)} by this model.`];
}
