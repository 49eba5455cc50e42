// Tables and headline figures.

import { button, h } from "../core/dom.js";
import { exact } from "../wording/numbers.js";

const FIRST_ROWS = 25;
const MORE_ROWS = 500;
const LONG_FIGURE = 12; // characters

/** A column is `{ title, cell(row, index), number }`, or false to leave it out. A `heading` stands for its title. */
export function table(label, allColumns, rows) {
  const columns = allColumns.filter(Boolean);
  const kind = (column) => column.number && "number";
  const body = h("tbody");
  const more = button("", () => extend(MORE_ROWS));
  function extend(count) {
    for (const row of rows.slice(body.rows.length, body.rows.length + count)) {
      const cell = (column) =>
        h("td", { class: kind(column), "data-title": column.title }, column.cell(row, body.rows.length));
      body.append(h("tr", {}, columns.map(cell)));
    }
    more.hidden = body.rows.length === rows.length;
    more.textContent = `Show more (${exact(rows.length - body.rows.length)} left)`;
  }
  extend(FIRST_ROWS);
  const titles = columns.map((column) =>
    h("th", { scope: "col", class: kind(column) }, column.heading ?? column.title),
  );
  const frame = scrolling(label, h("table", { "aria-label": label }, h("thead", {}, h("tr", {}, titles)), body));
  stackIfTooWide(frame);
  return [frame, more];
}

/** A number that the edge cuts off would be misread, so the rows of a table that does not fit become blocks. */
function stackIfTooWide(frame) {
  let width;
  function fit() {
    if (width === frame.clientWidth) return;
    width = frame.clientWidth;
    frame.classList.remove("stacked");
    frame.classList.toggle("stacked", frame.scrollWidth > width);
  }
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(frame);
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
