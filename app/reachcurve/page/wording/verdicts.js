// What a version's verdict and its test mean, in plain words.

import { runOf } from "./measure.js";
import { counted, estimate, percent } from "./numbers.js";

/** `caution` follows the version's name wherever it answers. */
const VERDICTS = {
  good: {
    word: "Good",
    meaning: "It failed none of its checks.",
    next: "Make a plan with it.",
  },
  weak: {
    word: "Weak",
    meaning: "Its numbers may be far off.",
    next: "Take it as a rough guide at most, and first see what can be mended below.",
    caution: "is weak, so these numbers may be far off.",
  },
  unusable: {
    word: "Unusable",
    meaning: "Its numbers say nothing about your sources.",
    next: "Do not plan with it. Mend what is named below, and train again.",
    caution: "is unusable. Do not spend money on these numbers.",
  },
};

export const verdictOf = (model) => VERDICTS[model.verdict];

const OVERLAP = {
  ids: ["Measured", "from who responded"],
  combinations: ["Learned", "from campaigns that combine sources"],
  population: ["Derived", "from the audience size you gave"],
  assumed: ["Assumed", "as the model could not measure it"],
};

export const overlapOrigin = (model) => OVERLAP[model.fitted.overlap_from];

export const METHODS = { auto: "Automatic", segments: "Audience segments", tcoverage: "TCoverage" };

export const RULES = {
  average: "one average for all campaigns",
  recent_average: "the average of recent campaigns",
  shrunk_mean: "each source's average",
  rate: "each source's rate times its amount",
  last_quarter: "the last quarter's average",
  last_year: "the same period a year before",
};
const STANDINGS = { better: "better than", alike: "about as good as", worse: "worse than" };

export const CHECKS = {
  beats_simple_rules: "Against simple rules",
  ranges_hold: "Its ranges",
  tells_sources_apart: "Telling sources apart",
  stable_without_extremes: "Without extreme campaigns",
  explains_controls: "Times when nothing ran",
  placebo_gets_little: "A made-up source",
  baseline_is_credible: "What comes anyway",
  agrees_with_experiments: "Lift tests",
  fit_is_sound: "The fit itself",
};

/** As in "about as good as each source's average". It is undefined if the version was never compared with rules. */
export function againstRules({ checks }) {
  const { standing, rule } = checks.find(({ name }) => name === "beats_simple_rules")?.arguments ?? {};
  return standing && `${STANDINGS[standing]} ${RULES[rule]}`;
}

/** All that is known of how right a version's numbers are. */
export function whatWasShown(model) {
  const [standing, tested] = [againstRules(model), model.held_out];
  if (!model.checks.length)
    return "It is from an earlier release, which made no checks. Train again to have them made.";
  if (!standing) return `There were too few ${runOf(model)}s to test its forecasts.`;
  const miss =
    tested?.absolute_error == null
      ? ""
      : `, and missed one ${runOf(model)} by ${estimate(tested.absolute_error)} on average`;
  const without =
    model.unusual_cascades.length && tested.cascades < model.data.cascades
      ? " Those that it distrusted are left out of that."
      : "";
  return `On ${counted(tested.cascades, runOf(model))} that it had not seen, it was ${standing}${miss}.${without}`;
}

export function lean(predictedOverObserved) {
  if (predictedOverObserved === null) return "Nothing came";
  const off = predictedOverObserved - 1;
  return Math.abs(off) < 0.005 ? "On the mark" : `${percent(Math.abs(off))} ${off > 0 ? "high" : "low"}`;
}

export const aboutTheTest = (model) =>
  `The typical miss is how far the forecast of one ${runOf(model)} was from what came by its end, on average, for ` +
  `${runOf(model)}s that the model had not seen. Chance alone causes some of it.`;
