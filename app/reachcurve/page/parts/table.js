// Tables and headline figures.

import { button, h } from "../core/dom.js";
import { exact } from "../wording/numbers.js";

const FIRST_ROWS = 25;
const MORE_ROWS = 500;
const LONG_FIGURE = 12; // characters

/** A column is `{ title, cell(row, index), number }`, or false to leave it out. `wraps` makes rows into blocks on a phone. */
export function table(label, allColumns, rows, { wraps = false } = {}) {
  const columns = allColumns.filter(Boolean);
  const kind = (column) => column.number && "number";
  const body = h("tbody");
  const more = button("", () => extend(MORE_ROWS));
  function extend(count) {
    for (const row of rows.slice(body.rows.length, body.rows.length + count)) {
      const cells = columns.map((column) => h("td", { class: kind(column) }, column.cell(row, body.rows.length)));
      body.append(h("tr", {}, cells));
    }
    more.hidden = body.rows.length === rows.length;
    more.textContent = `Show more (${exact(rows.length - body.rows.length)} left)`;
  }
  extend(FIRST_ROWS);
  const head = h(
    "tr",
    {},
    columns.map((column) => h("th", { scope: "col", class: kind(column) }, column.title)),
  );
  return [
    scrolling(label, h("table", { "aria-label": label, class: wraps && "wraps" }, h("thead", {}, head), body)),
    more,
  ];
}

export const scrolling = (label, content) =>
  h("div", { class: "scrolling", role: "group", "aria-label": label, tabindex: 0 }, content);

/** Each item is a label, a value and a remark. */
export function figures(...items) {
  const figure = ([label, value, remark]) =>
    h(
      "div",
      {},
      h("dt", {}, label),
      h("dd", {}, h("b", { class: value.length > LONG_FIGURE && "long" }, value), remark && h("small", {}, remark)),
    );
  return h("dl", { class: "figures" }, items.filter(Boolean).map(figure));
}

export function bar(share, text, kind = "") {
  const width = `${100 * Math.min(Math.max(share || 0, 0), 1)}%`;
  return h("span", { class: `bar ${kind}` }, h("span", {}, text), h("i", {}, h("i", { style: { width } })));
}
