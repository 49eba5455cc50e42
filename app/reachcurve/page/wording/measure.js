// What a version or an answer counts, and what it knows of.

export const measureOf = ({ measure }) => (measure === "value" ? "revenue" : "responses");

export const hasSpend = (model) => model?.fitted.amounts.length > 0;

/** What one of a version's cascades is called. */
export const runOf = ({ fitted }) => (fitted.timeline ? "period" : "campaign");

/** How long one runs. On a timeline the horizon is longer, as it covers the carry-over. */
export const fullLength = ({ fitted, horizon }) => fitted.timeline?.period ?? horizon;

export const regionsOf = ({ fitted }) => fitted.regions.map(({ region }) => region);

/** The view that "Make a plan" leads to. */
export const planViewOf = (model) => (hasSpend(model) ? "split" : "plan");

export const FOLLOWS_DEMAND = [
  "Spend that follows demand looks more effective than it is",
  "The model sees what came with the spend, not what the spend caused. If you spent more when demand was high anyway, " +
    "that source gets the credit. No interval here allows for that, so try a large change on a small scale first.",
];
