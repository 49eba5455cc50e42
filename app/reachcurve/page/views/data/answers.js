// What the user has said about how to read one file. Whatever is left unsaid, the server proposes or asks about.

import { ROLES, SETTINGS, listOf } from "../../wording/reading.js";

const ENDINGS = { jsonl: "ndjson", tab: "tsv", xlsm: "xlsx", pq: "parquet" };
// No choice of these is likelier than another.
const TOSS_UPS = ["format", "time_unit", "date_order", "decimal", "count_from", "missing_days", "watched_for"];
const RIVAL_ROLES = { source_column: "node_column", node_column: "source_column" };

export function formatOf(fileName) {
  const ending = fileName
    .toLowerCase()
    .replace(/(\.txt)?(\.gz)?$/, "")
    .split(".")
    .at(-1);
  const usual = Object.hasOwn(ENDINGS, ending) ? ENDINGS[ending] : ending;
  return Object.hasOwn(SETTINGS.format.choices, usual) ? usual : undefined;
}

export const rolesOf = (column, layout) => Object.keys(ROLES).filter((role) => [layout[role]].flat().includes(column));

/** Leaving rows out takes a click of its own, and the choices for a missing column are just all the columns. */
export const proposalFor = ({ code, parameter, choices }) =>
  [...TOSS_UPS, "leave_out"].includes(parameter) || code === "which_column" ? undefined : choices[0];

export class Answers {
  /** The upload's parameters, as text. */
  said = {};
  #asked = new Map();

  constructor(fileName) {
    this.said.format = formatOf(fileName);
  }

  /** Another format, sheet or header row is another table, of which nothing has been said. */
  set(parameter, value) {
    const { format, encoding, sheet, time_unit, observed_until } = this.said;
    if (parameter === "format") this.said = { time_unit, observed_until };
    if (["sheet", "header_row"].includes(parameter)) this.said = { format, encoding, sheet, time_unit, observed_until };
    if (parameter === "leave_out") value = [...listOf(this.said.leave_out ?? ""), value].join("|");
    this.said[parameter] = value;
  }

  /** An answer may give the time column a second role, as for "its first row". It then keeps its first. */
  settle({ parameter }, value, layout) {
    this.set(parameter, value);
    if (["start_column", "delay_column"].includes(parameter) && value === layout.time_column)
      this.set("time_column", value);
  }

  /** Give a column this role in place of those that it has in `layout`. The role "" is none. */
  assign(column, role, layout) {
    const isList = (one) => one.endsWith("_columns");
    const others = (one) => (layout[one] ?? []).filter((name) => name !== column);
    for (const old of rolesOf(column, layout)) this.said[old] = isList(old) ? JSON.stringify(others(old)) : "";
    // A column that is no longer spend would be proposed as context.
    if (!role && layout.amount_columns?.includes(column))
      this.said.context_columns = JSON.stringify(others("context_columns"));
    if (RIVAL_ROLES[role]) this.said[RIVAL_ROLES[role]] = "";
    if (role) this.said[role] = isList(role) ? JSON.stringify([...others(role), column]) : column;
  }

  answerTo({ parameter, choices }) {
    const said = this.said[parameter];
    return parameter === "leave_out" ? choices.find((choice) => said?.includes(choice)) : said;
  }

  /** The `open` questions and those that were answered, in the order first asked, each with its `answer`. */
  questions(open) {
    const key = ({ code, parameter }) => `${code} ${parameter}`;
    open.forEach((one) => this.#asked.set(key(one), one));
    const all = [...this.#asked.values()].map((asked) => ({ asked, answer: this.answerTo(asked) }));
    return all
      .map((one) => (open.includes(one.asked) ? { asked: one.asked } : one))
      .filter(({ asked, answer }) => open.includes(asked) || asked.choices.includes(answer));
  }
}
