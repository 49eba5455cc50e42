// The one path through the product: its steps in order, and the views of each.

import { dataView } from "../views/data/view.js";
import { reportView } from "../views/model/report.js";
import { trainView } from "../views/model/train.js";
import { versionsView } from "../views/model/versions.js";
import { curvesView } from "../views/plan/curves.js";
import { pickView } from "../views/plan/pick.js";

const trained = ({ models }) => models.length > 0;

/**
 * `name` is the view's address, and `draw(context)` returns its content.
 * `needs` is "dataset" or "model". Without it, the user is sent to the step that is missing.
 * `ofOneVersion` lets the user choose the version that answers.
 * `offered(context)`, if given, hides a view that the data has no use for. A step with no view on offer is hidden too.
 */
const VIEWS = [
  { step: "Data", name: "data", title: "Data", draw: dataView },
  { step: "Model", name: "train", title: "Train", draw: trainView, needs: "dataset" },
  { step: "Model", name: "report", title: "Report", draw: reportView, needs: "model", ofOneVersion: true },
  { step: "Model", name: "versions", title: "Versions", draw: versionsView, needs: "model", offered: trained },
  { step: "Plan", name: "plan", title: "Pick sources", draw: pickView, needs: "model", ofOneVersion: true },
  { step: "Plan", name: "curves", title: "Curves", draw: curvesView, needs: "model", ofOneVersion: true },
];

export const viewNamed = (name) => VIEWS.find((view) => view.name === name);

/** The views on offer, by step. */
export function steps(context) {
  const offered = VIEWS.filter((view) => view === context.view || (view.offered?.(context) ?? true));
  return Map.groupBy(offered, ({ step }) => step);
}
