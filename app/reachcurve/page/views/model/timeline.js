// What a version learned of periods that follow one another: their level, and how far the data shows each source.

import { actions, card, h, linkButton, named, note } from "../../core/dom.js";
import { bar, figures, table } from "../../parts/table.js";
import { counted, day, duration, percent, wallClock } from "../../wording/numbers.js";
import { ABOUT_THE_SOURCES, testNext } from "../contributions/returns.js";

const NO_SWING = 1.005;

const swing = (label, ratio, what) =>
  ratio !== null && (ratio < NO_SWING ? [label, "None found"] : [label, percent(ratio - 1), `more ${what}`]);

export function timelineCard(context) {
  const { model } = context;
  const { timeline } = model.fitted;
  if (!timeline) return false;
  const source = (row) => [
    h("b", {}, named(row.source)),
    row.source === timeline.test_next && h("span", { class: "tag" }, "test next"),
    row.tested && h("span", { class: "tag good" }, "tested"),
    row.follows_demand && h("span", { class: "tag weak" }, "follows demand"),
  ];
  const columns = [
    { title: "Source", cell: source },
    { title: "From the data", cell: ({ from_data: share }) => bar(share, percent(share), "short") },
    { title: "Comes later", cell: ({ carry_over: share }) => bar(share, percent(share), "short") },
  ];
  return card(
    "What it learned over time",
    note(
      `The data is periods of ${duration(timeline.period, model.time_unit)}, from ${day(wallClock(timeline.start))} `,
      `up to ${day(wallClock(timeline.end))}.`,
      timeline.missing_periods > 0 && ` Missing, and taken as unknown: ${counted(timeline.missing_periods, "period")}.`,
    ),
    figures(
      ["From the sources", percent(timeline.share_of_sources), "The rest would have come anyway."],
      swing("Trend", timeline.trend, "at its highest than at its lowest"),
      swing("Season", timeline.season, "at the best time of year than at the worst"),
      swing("Days of the week", timeline.week, "on the best day than on the worst"),
    ),
    table("Sources over time", columns, timeline.sources),
    note(ABOUT_THE_SOURCES, timeline.test_next && ` ${testNext(timeline)}`),
    actions(linkButton("See what each source brought", context.linkWith(model, "brought"))),
  );
}
