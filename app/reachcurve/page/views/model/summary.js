// What the views of this step all say of a version: whether it is in use, how it tested, and where to go from it.

import { go } from "../../core/address.js";
import { call } from "../../core/api.js";
import { announce, h, linkButton } from "../../core/dom.js";
import { actionButton } from "../../parts/buttons.js";
import { figures } from "../../parts/table.js";
import { planViewOf, runOf } from "../../wording/measure.js";
import { estimate } from "../../wording/numbers.js";
import { lean, overlapOrigin } from "../../wording/verdicts.js";

export function standing(model, { inUse }) {
  if (model.promoted) return h("p", {}, "It is in use, so it answers from now on.");
  return h("p", {}, "It is not in use. ", inUse ? `Version ${inUse.version} still answers.` : "No version is.");
}

export function testFigures(model) {
  const scored = model.held_out;
  const overlap = ["Overlap of audiences", ...overlapOrigin(model)];
  if (model.verdict === "unusable") return null; // a miss of 0 on no responses would look like a success
  if (!scored) return figures(["Typical miss", "Not tested", "too few campaigns to set any aside"], overlap);
  const { absolute_error: miss, baseline_absolute_error: ofAverages } = scored;
  const rule = model.fitted.timeline ? "the last quarter's" : "each source's";
  return figures(
    miss === null
      ? ["Typical miss", "Not measured", "by the release that trained it"]
      : ["Typical miss", estimate(miss), `of one ${runOf(model)}; ${rule} average misses by ${estimate(ofAverages)}`],
    scored.predicted_over_observed != null && [
      "Forecasts in total",
      lean(scored.predicted_over_observed),
      "against what came",
    ],
    overlap,
  );
}

export function useButton(model, context, attributes) {
  async function use() {
    const { version, dataset } = model;
    if (model.verdict === "unusable" && !confirm(`Version ${version} is unusable. Put it in use all the same?`)) return;
    await call(`models/${version}/promote`, { method: "POST", query: { dataset } });
    announce(`Version ${version} is now in use.`);
    if (!context.signal.aborted) go(location.hash);
  }
  return actionButton("Put in use", use, { "aria-label": `Put version ${model.version} in use`, ...attributes });
}

export function nextSteps(model, context) {
  if (model.verdict === "unusable") return linkButton("Check the data", context.link("data"));
  const plan = model.promoted ? "Make a plan" : `Try a plan with version ${model.version}`;
  return [
    linkButton(plan, context.linkWith(model, planViewOf(model)), model.verdict === "weak" ? "" : "primary"),
    !model.promoted && useButton(model, context),
  ];
}
