// What a version's verdict and its test mean, in plain words.

import { percent } from "./numbers.js";

/** `caution` follows the version's name wherever it answers. */
const VERDICTS = {
  good: {
    word: "Good",
    meaning: "It held up on campaigns that it had not seen.",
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

export function againstAverages({ relative_error: ratio }) {
  if (ratio === null) return "past averages did not miss";
  if (Math.abs(1 - ratio) < 0.005) return "level with past averages";
  return `${percent(Math.abs(1 - ratio))} ${ratio < 1 ? "less" : "more"} than past averages`;
}

export function lean(predictedOverObserved) {
  if (predictedOverObserved === null) return "Nothing came";
  const off = predictedOverObserved - 1;
  return Math.abs(off) < 0.005 ? "On the mark" : `${percent(Math.abs(off))} ${off > 0 ? "high" : "low"}`;
}

export const ABOUT_THE_TEST =
  "The typical miss is how far the model was off, on average, for campaigns that it had not seen; chance alone " +
  "causes some. “Past averages” adds up each source's own average, as a spreadsheet would.";
