// The top of a table, with a role picker over each column.

import { h, named, note } from "../../core/dom.js";
import { scrolling } from "../../parts/table.js";
import { ROLES } from "../../wording/reading.js";
import { rolesOf } from "./answers.js";

const SECOND_ROLES = {
  start_column: "A campaign starts at its first row",
  delay_column: "A source starts at its first row",
};

/** `open` are the questions without an answer: a role that one of them is about is only a proposal so far. */
export function columnsTable({ header, first_rows: rows, roles: fitting }, layout, open, assign) {
  const inDoubt = (role) => open.some(({ parameter }) => parameter === role);

  function picker(column, index) {
    const [role = "", ...further] = rolesOf(column, layout);
    const option = (one) => h("option", { value: one, selected: one === role }, ROLES[one]);
    const likely = Object.keys(ROLES).filter((one) => one === role || fitting[column]?.includes(one));
    const others = Object.keys(ROLES).filter((one) => !likely.includes(one) && one !== "join_column");
    const oninput = ({ target }) => assign(column, target.value);
    const select = h(
      "select",
      { id: `role-${index}`, "aria-label": `Role of ${column}`, oninput },
      h("option", { value: "" }, layout.only_rows?.[column]?.length ? "Which rows count" : "Not used"),
      likely.map(option),
      h("optgroup", { label: "Other roles" }, others.map(option)),
    );
    const remarks = inDoubt(role)
      ? ["If you agree below"]
      : further.map((one) => SECOND_ROLES[one] ?? `Also: ${ROLES[one]}`);
    return h(
      "td",
      { class: kindOf(column) },
      remarks.map((remark) => h("small", {}, remark)),
      select,
    );
  }

  function kindOf(column) {
    const [role] = rolesOf(column, layout);
    return !role ? "unused" : inDoubt(role) ? "proposed" : "used";
  }

  const row = (cells) =>
    h(
      "tr",
      {},
      header.map((column, at) => h("td", { class: kindOf(column) }, named(cells[at] ?? ""))),
    );
  const names = header.map((column) => h("th", { scope: "col", class: kindOf(column) }, named(column)));
  const head = h("thead", {}, h("tr", {}, header.map(picker)), h("tr", {}, names));
  const label = "The top of the table";
  return [
    note("Check the role over each column, and change any that is wrong."),
    scrolling(label, h("table", { class: "columns", "aria-label": label }, head, h("tbody", {}, rows.map(row)))),
  ];
}
