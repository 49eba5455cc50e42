// What a model version's report says, in plain words.

import { estimate, percent } from "../core/words.js";
import { figures } from "./table.js";
import { warnings } from "./notices.js";

const OVERLAP = {
  ids: ["Measured", "from who responded"],
  combinations: ["Learned", "from cascades that combine sources"],
  population: ["Derived", "from the audience size you gave"],
  assumed: ["Assumed", "as the data does not show it"],
};

export const overlapOrigin = (model) => OVERLAP[model.fitted.overlap_from];

export function againstBaseline({ relative_error: ratio }) {
  if (ratio === null) return "the baseline made no error";
  if (Math.abs(1 - ratio) < 0.005) return "level with the baseline";
  return `${percent(Math.abs(1 - ratio))} ${ratio < 1 ? "less" : "more"} than the baseline`;
}

export const BASELINE =
  "The error is how many responses the model was off by, on average, for cascades it had not seen; chance alone " +
  "causes some. The baseline adds up each source's past average, as a spreadsheet would.";

export function report(model, more = []) {
  const scored = model.held_out;
  return [
    figures(
      scored
        ? ["Held-out error", estimate(scored.error), againstBaseline(scored)]
        : ["Held-out error", "Not tested", "too few cascades to hold any out"],
      scored && ["Baseline's error", estimate(scored.baseline_error), "adding up past averages"],
      ["Overlap", ...overlapOrigin(model)],
      ...more,
    ),
    warnings(model.warnings),
  ];
}
