// A heat map of how much of each source's audience another one reaches too. It is a table, so it can be read aloud.

import { card, h, named, note } from "../../core/dom.js";
import { scrolling } from "../../parts/table.js";
import { measureOf } from "../../wording/measure.js";
import { estimate, percent, shortened } from "../../wording/numbers.js";
import { overlapOrigin } from "../../wording/verdicts.js";

const MOST_SHOWN = 15;
const MOST_WITH_NAMES = 6; // across the top; more are numbered
const LEAST_FULL_SHADE = 0.25; // so that slight overlaps do not look grave
const NOT_LEARNED =
  "The campaigns do not show who overlaps whom among these sources, so the plan takes them to overlap alike. " +
  "To measure it, add a column of who responded, or campaigns that combine the sources in many ways.";

export function overlapCard({ overlap: { sources, shared, learned }, seeds }, model) {
  if (learned.filter(Boolean).length < 2) return card("Overlap", note(NOT_LEARNED));
  const largest = [...sources.keys()]
    .filter((index) => learned[index])
    .sort((a, b) => shared[b][b] - shared[a][a])
    .slice(0, MOST_SHOWN);
  const shown = largest.sort((a, b) => a - b);
  const share = (row, column) => (shared[row][row] > 0 ? Math.max(shared[row][column], 0) / shared[row][row] : 0);
  const fullShade = Math.max(
    LEAST_FULL_SHADE,
    ...shown.flatMap((row) => shown.map((column) => (row === column ? 0 : share(row, column)))),
  );
  const numbered = shown.length > MOST_WITH_NAMES;

  function cell(row, column) {
    if (row === column) return h("td", { class: "self" }, "–");
    const title = `${sources[row]} and ${sources[column]} share ${estimate(shared[row][column])}`;
    return h("td", { title, style: { "--heat": share(row, column) / fullShade } }, percent(share(row, column)));
  }

  const heading = (scope, index, text) => h("th", { scope, title: sources[index], "aria-label": sources[index] }, text);
  const [acrossTop, downSide] = [18, 26].map((most) => shortened(sources, most).map(named));
  const top = shown.map((index, at) => heading("col", index, numbered ? at + 1 : acrossTop[index]));
  const rows = shown.map((row, at) =>
    h(
      "tr",
      {},
      heading("row", row, [numbered && `${at + 1}. `, downSide[row]]),
      shown.map((column) => cell(row, column)),
    ),
  );
  const [how, whence] = overlapOrigin(model);
  return card(
    "Overlap",
    note(
      `The share of each row's ${measureOf(model)} that the column's source would also bring. `,
      `${how} ${whence}.`,
      seeds.length > shown.length && ` These ${shown.length} reach most, of those whose overlap the campaigns show.`,
    ),
    scrolling(
      "Overlap",
      h(
        "table",
        { class: "heat", "aria-label": "Overlap" },
        h("thead", {}, h("tr", {}, h("td"), top)),
        h("tbody", {}, rows),
      ),
    ),
  );
}
