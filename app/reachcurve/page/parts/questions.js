// The parameters that settle an ambiguous file, each as a question in plain words.

import { actions, announce, button, h, named, note } from "../core/dom.js";

const TABLES = ["csv", "tsv", "xlsx"];
const GRAPHS = ["netinf", "infopath"];
const TEXTS = ["json", "ndjson", "csv", "tsv", ...GRAPHS, "forest", "deephawkes"];

export const UNITS = ["seconds", "minutes", "hours", "days", "years"];

const column = (label, optional = false) => ({ label, formats: TABLES, from: "columns", optional });

export const OPTIONS = {
  format: {
    label: "Format",
    question: "What kind of file is this?",
    choices: {
      csv: "CSV",
      tsv: "Tab-separated",
      xlsx: "Excel workbook",
      json: "JSON",
      ndjson: "NDJSON",
      netinf: "NetInf",
      infopath: "InfoPath",
      forest: "FOREST",
      deephawkes: "DeepHawkes",
    },
  },
  time_unit: {
    label: "Unit of times",
    question: "Which unit are the times in?",
    choices: Object.fromEntries(UNITS.map((unit) => [unit, unit[0].toUpperCase() + unit.slice(1)])),
  },
  encoding: {
    label: "Encoding",
    question: "How was the text saved?",
    formats: TEXTS,
    choices: {
      "utf-8": "UTF-8",
      cp1252: "Western European (Excel's plain CSV)",
      "utf-16": "UTF-16 (Excel's Unicode text)",
      cp1250: "Central European",
      cp1251: "Cyrillic",
      mac_roman: "Older Mac",
      shift_jis: "Japanese",
      gb18030: "Chinese",
    },
  },
  sheet: { label: "Sheet", question: "Which sheet holds the table?", formats: ["xlsx"], from: "sheets" },
  date_order: {
    label: "Order of dates",
    question: "Which way round are the dates?",
    formats: TABLES,
    choices: { dmy: "Day first", mdy: "Month first", ymd: "Year first" },
  },
  decimal: {
    label: "Decimal mark",
    question: "Which mark stands before the decimals?",
    formats: TABLES,
    choices: { point: "Point, as in 1,234.5", comma: "Comma, as in 1.234,5" },
  },
  epoch_unit: {
    label: "Dates written as numbers",
    question: "What do the large numbers count?",
    formats: [...TABLES, ...GRAPHS, "forest"],
    choices: {
      seconds: "Seconds since 1970",
      milliseconds: "Milliseconds since 1970",
      microseconds: "Microseconds since 1970",
      nanoseconds: "Nanoseconds since 1970",
      excel: "A spreadsheet's dates",
      none: "Plain numbers, not dates",
    },
  },
  times: {
    label: "Times count from",
    question: "What do the times count from?",
    formats: TABLES,
    choices: { offsets: "The start of each cascade", absolute: "The same clock as the start" },
  },
  node_names: {
    label: "Name nodes by",
    question: "How should nodes be named?",
    formats: GRAPHS,
    choices: { true: "Their names", false: "Their ids" },
  },
  on_conflict: {
    label: "Cascades that have changed",
    question: "Some cascades are already stored with other content. Replace them?",
    choices: { error: "Refuse the file", replace: "Replace the stored ones" },
  },
  cascade_column: { ...column("Cascade column"), question: "Which column names the campaign, or cascade?" },
  source_column: { ...column("Source column"), question: "Which column names the sources?" },
  node_column: {
    ...column("Or: column of who acted"),
    question: "Or is each row someone who acted? Then which column names them?",
  },
  time_column: { ...column("Time column"), question: "Which column says when each response came?" },
  cost_column: { formats: [], question: "Which column holds the costs?" },
  start_column: { ...column("Start column", true), question: "Which column says when each cascade began?" },
  window_column: { ...column("Window column", true), question: "Which column says how long each was watched?" },
  reached_column: { ...column("Column of who responded", true), question: "Which column says who responded?" },
};

export function choiceLabel(name, value) {
  return OPTIONS[name].choices?.[value] ?? (value || "No such column");
}

export function question(name, choices, detail, settle) {
  const choice = (value) => button(named(choiceLabel(name, value)), () => settle(name, value));
  announce(OPTIONS[name].question);
  return h(
    "div",
    { class: "question" },
    h("h3", {}, OPTIONS[name].question),
    note(detail),
    actions(choices.map(choice)),
  );
}
