// The one path through the product: its steps in order, and the views of each.

import { contributionsView } from "../views/contributions/view.js";
import { dataView } from "../views/data/view.js";
import { reportView } from "../views/model/report.js";
import { trainView } from "../views/model/train.js";
import { versionsView } from "../views/model/versions.js";
import { curvesView } from "../views/plan/curves.js";
import { pickView } from "../views/plan/pick.js";
import { responsesView } from "../views/spend/responses.js";
import { splitView } from "../views/spend/split.js";
import { campaignView } from "../views/track/campaign.js";
import { hasDates, replayView, sinceView } from "../views/track/record.js";
import { hasSpend } from "../wording/measure.js";

const trained = ({ models }) => models.length > 0;
const spends = ({ model }) => hasSpend(model);
const OF_A_VERSION = { needs: "model", ofOneVersion: true };

/**
 * `name` is the view's address, and `draw(context)` returns its content.
 * `needs` is "dataset" or "model". Without it, the user is sent to the step that is missing.
 * `ofOneVersion` lets the user choose the version that answers.
 * `offered(context)`, if given, hides a view that the data has no use for. A step with no view on offer is hidden too.
 */
const VIEWS = [
  { step: "Data", name: "data", title: "Data", draw: dataView },
  { step: "Model", name: "train", title: "Train", draw: trainView, needs: "dataset" },
  { step: "Model", name: "report", title: "Report", draw: reportView, ...OF_A_VERSION },
  {
    step: "Model",
    name: "brought",
    title: "Contributions",
    draw: contributionsView,
    ...OF_A_VERSION,
    offered: trained,
  },
  { step: "Model", name: "versions", title: "Versions", draw: versionsView, needs: "model", offered: trained },
  { step: "Plan", name: "split", title: "Split a budget", draw: splitView, ...OF_A_VERSION, offered: spends },
  { step: "Plan", name: "spend", title: "Response to spend", draw: responsesView, ...OF_A_VERSION, offered: spends },
  { step: "Plan", name: "plan", title: "Pick sources", draw: pickView, ...OF_A_VERSION },
  { step: "Plan", name: "curves", title: "Curves", draw: curvesView, ...OF_A_VERSION },
  { step: "Track", name: "track", title: "Campaign", draw: campaignView, ...OF_A_VERSION },
  { step: "Track", name: "replay", title: "Track record", draw: replayView, needs: "dataset", offered: hasDates },
  { step: "Track", name: "since", title: "Since training", draw: sinceView, ...OF_A_VERSION, offered: trained },
];

export const viewNamed = (name) => VIEWS.find((view) => view.name === name);

/** The views on offer, by step. */
export function steps(context) {
  const offered = VIEWS.filter((view) => view === context.view || (view.offered?.(context) ?? true));
  return Map.groupBy(offered, ({ step }) => step);
}
