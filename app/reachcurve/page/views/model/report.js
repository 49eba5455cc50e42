// Report: the verdict on one version, and what it rests on.

import { actions, card, h, linkButton, note } from "../../core/dom.js";
import { figures, table } from "../../parts/table.js";
import { verdict } from "../../parts/verdict.js";
import { measureOf } from "../../wording/measure.js";
import {
  capital,
  counted,
  duration,
  estimate,
  exact,
  interval,
  moment,
  percent,
  total,
} from "../../wording/numbers.js";
import { METHODS, RULES, aboutTheTest } from "../../wording/verdicts.js";
import { checksCard, unusualCard } from "./checks.js";
import { contextCard, factsCard, levelCard } from "./learned.js";
import { nextSteps, testFigures } from "./summary.js";
import { timelineCard } from "./timeline.js";

const CANDIDATES = {
  crowd: "One audience that all sources share",
  relays: "Links, from responders who pass things on",
  combinations: "Segments, from campaigns that combine sources",
  people: "Segments, from who responded",
  shrunk_mean: "Each source's average, at today's level",
  recent_mean: "Each source's recent average, at today's level",
  tcoverage: "TCoverage, as in the paper",
};

export function reportView(context) {
  const { model } = context;
  const tested = testFigures(model);
  return [
    card(
      `Report of version ${model.version}`,
      verdict(model),
      tested,
      tested && model.held_out && note(aboutTheTest(model)),
      actions(nextSteps(model, context), linkButton("Train again", context.link("train", {}))),
    ),
    checksCard(model),
    timelineCard(context),
    unusualCard(model),
    h("div", { class: "pair" }, dataCard(model), !model.fitted.timeline && candidatesCard(model)),
    h("div", { class: "pair" }, levelCard(model), factsCard(model), contextCard(model)),
  ];
}

function dataCard({ data, fitted, horizon, time_unit: unit, method, measure, created_at: when, settings }) {
  const late = data.events_past_horizon;
  return card(
    "What it learned from",
    figures(
      [fitted.timeline ? "Periods" : "Campaigns", exact(data.cascades)],
      ["Responses", total(data.events)],
      [
        "Sources",
        exact(data.sources),
        `at most ${exact(data.largest_set)} at a time${data.new_sources ? `; ${exact(data.new_sources)} more never ran` : ""}`,
      ],
      ["Horizon", duration(horizon, unit), late > 0 && `${counted(late, "later response")} left out`],
    ),
    note(
      `It forecasts ${measureOf({ measure })}, and was trained on ${moment(when)} with the method “${METHODS[method]}”`,
      settings.population ? ` and an audience of ${exact(settings.population)}.` : ".",
    ),
    fitted.no_timeline && note(`It takes them for separate campaigns: ${fitted.no_timeline}.`),
    fitted.baseline &&
      !fitted.timeline &&
      note(
        `With no campaign, it expects ${estimate(fitted.baseline.rate * horizon)} within the horizon `,
        `(${interval(fitted.baseline.lower * horizon, fitted.baseline.upper * horizon)})`,
        fitted.baseline.size ? ` among ${estimate(fitted.baseline.size)} people.` : ".",
      ),
  );
}

const whyNot = (name) =>
  name === "tcoverage" ? "It is tried only with the method “TCoverage”." : "Not tried, as the data does not allow it.";

function candidatesCard({ fitted }) {
  const columns = [
    {
      title: "Way to model the data",
      cell: ({ name, note, held_out_deviance: penalty }) => [
        CANDIDATES[name] ?? capital(RULES[name] ?? name),
        note && h("small", {}, penalty === null ? whyNot(name) : note),
      ],
    },
    {
      title: "Penalty",
      number: true,
      cell: ({ held_out_deviance: penalty }) => (penalty === null ? "–" : estimate(penalty)),
    },
    { title: "Weight", number: true, cell: ({ share }) => percent(share) },
  ];
  return card(
    "What training tried",
    table("What training tried", columns, fitted.candidates),
    note("The penalty is for misses on campaigns that were set aside. Lower is better."),
  );
}
