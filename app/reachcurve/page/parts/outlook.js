// What a plan or a split is expected to bring: on average, and in a single campaign.

import { card, linkButton, note } from "../core/dom.js";
import { measureOf } from "../wording/measure.js";
import { capital, duration, estimate, interval } from "../wording/numbers.js";
import { timeChart } from "./chart.js";
import { pairs } from "./terms.js";

export function outlookFigures(answer) {
  const { influence, lower, upper, baseline, outcome } = answer;
  const what = `${capital(measureOf(answer))}${baseline === null ? "" : " added"}`;
  const withBaseline =
    outcome?.includes_baseline &&
    `, around ${estimate(outcome.expected)}. That includes ${estimate(baseline)} that would come anyway`;
  return [
    [
      `${what} within ${duration(answer.t, answer.time_unit)}`,
      estimate(influence),
      `The average of many such campaigns. 90% interval: ${interval(lower, upper)}`,
    ],
    outcome && [
      withBaseline ? "One campaign's total" : "One campaign",
      interval(outcome.lower, outcome.upper),
      `9 in 10 end in this range${withBaseline || ""}.`,
    ],
  ];
}

export function outlookCard({ curve, t }, model) {
  const wide = curve.outcome_lower && { lower: curve.outcome_lower, upper: curve.outcome_upper };
  const series = { ...curve, x: curve.t, slot: 0, label: "Average", band: "Its 90% interval", wide };
  return card(
    `${capital(measureOf(model))} over time`,
    timeChart([series], model, { deadline: t, baseline: curve.baseline }),
    note(
      wide && "The dark band is how well the average is known. The pale one is how far a single campaign may stray.",
    ),
  );
}

/** Leads to the forecast of this campaign, where what comes in can be typed. */
export function trackLink(context, sources, { amounts, delays }, t) {
  const question = { by: "typed", source: sources, amount: pairs(amounts), delay: pairs(delays), t };
  return linkButton("Track this campaign", context.linkWith(context.model, "track", question), "small");
}
