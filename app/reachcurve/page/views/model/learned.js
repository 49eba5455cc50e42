// What a version learned beside its sources' reach: the level over time, and which facts and circumstances matter.

import { card, named, note } from "../../core/dom.js";
import { chart } from "../../parts/chart.js";
import { table } from "../../parts/table.js";
import { day, estimate, percent } from "../../wording/numbers.js";

const DAY_SECONDS = 86_400;

export function levelCard({ fitted: { drift } }) {
  if (!(drift?.periods.length > 1)) return false;
  const { periods, half_life_seconds: ofSources, level_half_life_seconds: ofLevel } = drift;
  const percents = (name) => periods.map((period) => 100 * period[name]);
  const x = periods.map(({ start, end }) => (Date.parse(start) + Date.parse(end)) / 2);
  const halves = (seconds, what) =>
    seconds !== null && ` A campaign's weight in ${what} halves every ${estimate(seconds / DAY_SECONDS)} days.`;
  return card(
    "The level over time",
    chart({
      series: [
        {
          label: "Level",
          slot: 0,
          x,
          influence: percents("level"),
          lower: percents("lower"),
          upper: percents("upper"),
        },
      ],
      dates: true,
      description: "What campaigns brought at each date, against what the model expects now",
      yTitle: "% of what is expected now",
      xText: (x) => `Around ${day(x)}`,
      level: { y: 100, label: "" },
    }),
    note(
      "What campaigns brought at each date, against what this version expects of them now, with a 90% interval.",
      halves(ofLevel, "the level"),
      halves(ofSources, "its sources' reach"),
      ofLevel === null && ofSources === null && " Old campaigns count as much as new ones.",
    ),
  );
}

export function factsCard({ fitted: { attributes }, data }) {
  const columns = [
    { title: "Fact", cell: ({ name }) => named(name) },
    { title: "Mattered", cell: ({ mattered }) => (mattered ? "Yes" : "Not seen to") },
    { title: "Difference", number: true, cell: ({ mattered, ratio }) => (mattered ? `${estimate(ratio)} times` : "–") },
  ];
  return (
    attributes.length > 0 &&
    card(
      "Which facts about sources mattered",
      table(
        "Facts",
        columns,
        attributes.toSorted((a, b) => b.mattered - a.mattered || b.ratio - a.ratio),
      ),
      note(
        "The difference is in reach, between the tenth of sources that a fact favours most and the tenth it favours least.",
        data.new_sources > 0 && " Sources that never ran are judged by their facts alone.",
      ),
    )
  );
}

const mattered = ({ lower, upper }) => lower > 1 || upper < 1;
const strength = ({ ratio }) => Math.abs(Math.log(ratio));

function step({ name, category, low, high }) {
  if (category !== null) return [named(name), ": ", named(category)];
  if (low === null || (low === 0 && high === 1)) return named(name);
  return [named(name), ` from ${estimate(low)} to ${estimate(high)}`];
}

export function contextCard({ fitted: { context, regions } }) {
  const effects = [...context, ...regions.map((each) => ({ ...each, name: "Region", category: each.region }))];
  const columns = [
    { title: "Circumstance", cell: step },
    { title: "Outcome", number: true, cell: (each) => (mattered(each) ? change(each.ratio) : "No clear effect") },
    { title: "90% interval", number: true, cell: ({ lower, upper }) => `${change(lower)} to ${change(upper)}` },
  ];
  return (
    effects.length > 0 &&
    card(
      "Which circumstances mattered",
      table(
        "Circumstances",
        columns,
        effects.toSorted((a, b) => mattered(b) - mattered(a) || strength(b) - strength(a)),
      ),
      note("How the outcome changes with the same sources. A category or a region is held against the usual one."),
    )
  );
}

function change(ratio) {
  return `${ratio < 1 ? "−" : "+"}${percent(Math.abs(ratio - 1))}`;
}
