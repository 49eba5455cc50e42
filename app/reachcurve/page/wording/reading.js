// The page's words for how a file is read: the roles of columns, the other settings, and the questions about them.

import { capital } from "./numbers.js";

const asNamed = (...values) => Object.fromEntries(values.map((value) => [value, capital(value)]));

/** By the layout's field. A column with two roles shows the earlier one in its picker. */
export const ROLES = {
  cascade_column: "Campaign",
  source_column: "Source",
  time_column: "Time or day",
  reached_column: "Who responded",
  response_column: "Order or response id",
  count_column: "Response count",
  value_column: "Revenue, value",
  amount_column: "Spend, amount",
  amount_columns: "A source's spend",
  context_columns: "Context",
  region_column: "Region",
  size_column: "Audience size",
  start_column: "Start",
  window_column: "How long watched",
  end_column: "Last day watched",
  delay_column: "Source's first day",
  clock_column: "Time of day",
  year_column: "Year",
  start_clock_column: "Start's time of day",
  event_column: "Flag: responded",
  censored_column: "Flag: did not respond",
  node_column: "Who acted",
  unit_column: "Unit of time",
  join_column: "Campaign, second table",
};

const SINCE_1970 = ["seconds", "milliseconds", "microseconds", "nanoseconds"];
const DATES_AS_NUMBERS = {
  ...Object.fromEntries(SINCE_1970.map((unit) => [unit, `${capital(unit)} since 1970`])),
  excel: "A spreadsheet's dates",
  years: "Years",
  digits: "Dates as digits, such as 20250330",
  year_month: "A year and its month, such as 202503",
  year_week: "A year and its week, such as 202513",
  none: "Plain numbers, not dates",
};

/** By parameter: its `label` as a setting, its `question`, and words for its `choices`. */
export const SETTINGS = {
  format: {
    label: "Kind of file",
    question: "What kind of file is this? Save an .xls or .ods file as .xlsx or CSV first.",
    choices: {
      csv: "CSV",
      tsv: "Tab-separated",
      xlsx: "Excel workbook",
      parquet: "Parquet",
      json: "JSON",
      ndjson: "NDJSON",
      netinf: "NetInf",
      infopath: "InfoPath",
      forest: "FOREST",
      deephawkes: "DeepHawkes",
    },
  },
  encoding: {
    label: "Encoding",
    question: "How was the text saved?",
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
  sheet: { label: "Sheet", question: "Which sheet holds the table?" },
  campaigns_sheet: { label: "Sheet of campaigns to join" },
  header_row: { label: "Row of the header", question: "Which row names the columns?", choices: { 0: "None does" } },
  time_unit: {
    label: "Unit of times",
    question: "Which unit are the times in? If they are dates, pick the unit in which you think of deadlines.",
    choices: asNamed("seconds", "minutes", "hours", "days", "years"),
  },
  times: {
    label: "Times count from",
    question: "What do the times count from?",
    choices: { offsets: "The start of each campaign", absolute: "The same clock as the start" },
  },
  epoch_unit: {
    label: "Dates written as numbers",
    question: "What do the large numbers count?",
    choices: DATES_AS_NUMBERS,
  },
  start_epoch_unit: {
    label: "Starts written as numbers",
    question: "What do the starts count?",
    choices: DATES_AS_NUMBERS,
  },
  date_order: {
    label: "Order of dates",
    question: "Which way round are the dates?",
    choices: { dmy: "Day first", mdy: "Month first", ymd: "Year first" },
  },
  time_zone: { label: "Time zone", question: "Some dates name no time zone. Which are they in?" },
  decimal: {
    label: "Decimal mark",
    question: "Which mark stands before the decimals?",
    choices: { point: "Point, as in 1,234.5", comma: "Comma, as in 1.234,5" },
  },
  list_separator: {
    label: "Several sources in a cell",
    question: "Does a cell name several sources?",
    choices: {
      "|": "Between bars: a|b",
      ",": "Between commas: a, b",
      ";": "Between semicolons: a; b",
      ">": "Between arrows: a > b",
      "+": "Between plus signs: a + b",
      " ": "Between spaces: a b",
      brackets: "In brackets: [a, b]",
      none: "No, a cell is one name",
    },
  },
  no_value: { label: "Words for no value", question: "Does this stand for no value?", none: "No, it is a name" },
  no_id: { label: "Words for no name", question: "Does this stand for no name?", none: "No, it is a name" },
  control_sources: {
    label: "Sources that mean nothing ran",
    question: "Does one of these names mean that nothing ran?",
    none: "No, each is a source",
  },
  period: {
    label: "A row covers",
    question: "What does one row of counts cover?",
    choices: {
      hour: "An hour",
      day: "A day",
      week: "The week that starts then",
      week_ending: "The week that ends then",
      fortnight: "The two weeks that start then",
      fortnight_ending: "The two weeks that end then",
      four_weeks: "Four weeks",
      month: "A month",
      quarter: "The quarter that starts then",
      quarter_ending: "The quarter that ends then",
      half_year: "The half year that starts then",
      half_year_ending: "The half year that ends then",
      year: "The year that starts then",
      year_ending: "The year that ends then",
      until_next: "All until the next date",
      unit: "One step of the time column",
      ends: "All since the row before",
    },
  },
  count_from: {
    label: "The first day is",
    question: "Is the first day day 0 or day 1?",
    choices: { 0: "Day 0", 1: "Day 1" },
  },
  missing_days: {
    label: "A day without a row",
    question: "What does a day without a row mean?",
    choices: { zero: "Nobody responded", unknown: "It is not known" },
  },
  missing_amounts: {
    label: "Spend marked as missing",
    question: "Some spend is marked as missing. Did its source run?",
    choices: { unknown: "Yes, with a spend that is not known", zero: "No, nothing was spent" },
  },
  missing_values: {
    label: "Responses without a value",
    question: "What were the responses without a value worth?",
    choices: { typical: "As much as the others of their campaign", zero: "Nothing" },
  },
  repeated_rows: {
    label: "A period that comes twice",
    question: "Some periods come twice. How should they count?",
    choices: { last: "Once, as their last row says", add: "Add the rows up" },
  },
  only_rows: { label: "Rows that count", question: "Which rows count?" },
  shared_ids: {
    label: "Names for many people",
    question: "Does this stand for many people?",
    none: "No, it is one person",
  },
  free_sources: { label: "Free sources" },
  national_sources: {
    label: "Sources with one total for all regions",
    question: "Is this spend one total for all regions?",
    none: "No, each region had that much",
  },
  millionths: { label: "Columns in millionths", question: "Does this column count millionths?", none: "No" },
  watched_for: {
    label: "Each campaign was watched for",
    question: "How long after each campaign's start was it counted?",
    choices: { "1d": "1 day", "3d": "3 days", "7d": "7 days", "14d": "14 days", "30d": "30 days" },
  },
  running_totals: {
    label: "Columns of running totals",
    question: "Is this a running total?",
    none: "No, each row stands alone",
  },
  repeated_totals: {
    label: "Columns that repeat a total",
    question: "Does this column repeat one total on several rows?",
    none: "No, add the rows up",
  },
  cascade_period: {
    label: "Always-on sources",
    question: "If these sources are always on, what should count as one campaign?",
    choices: {
      day: "Each day",
      week: "Each week",
      fortnight: "Each two weeks",
      four_weeks: "Each four weeks",
      month: "Each month",
      quarter: "Each quarter",
      half_year: "Each half year",
      year: "Each year",
      until_next: "Each row's period",
      none: "They are not always on",
    },
  },
  zero_date: {
    label: "Date of period 0",
    question:
      "The periods are only numbered. When did number 0 begin? You can type the date under “How the file is read”.",
    choices: { "2001-01-01": "It does not matter: count from 2001" },
  },
  week_starts: {
    label: "A week starts on",
    choices: asNamed("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"),
  },
  leave_out: { question: "Some rows cannot be used. Mend the file and choose it again, or leave them out." },
  node_names: {
    label: "Name nodes by",
    question: "How should nodes be named?",
    choices: { true: "Their names", false: "Their ids" },
  },
  observed_until: { label: "Watched until" },
};

const COLUMN_QUESTIONS = {
  cascade_column: "Which column names the campaign?",
  source_column: "Which column names the sources?",
  node_column: "Which column names who acted?",
  time_column: "Which column says when responses came?",
  clock_column: "Does a column give the time of day?",
  start_column: "When did each campaign begin?",
  start_clock_column: "Does a column give the start's time of day?",
  window_column: "Which column says how long each campaign was watched?",
  end_column: "Does a column give the last day that was watched?",
  reached_column: "Which column says who responded?",
  response_column: "Are rows with the same id one response?",
  year_column: "Does a column give the year?",
  count_column: "Does a column count the responses?",
  event_column: "Does this column say which rows are responses?",
  censored_column: "Does this column say which rows are not responses?",
  value_column: "Does a column say what the responses were worth?",
  amount_column: "Does a column say how much was spent?",
  amount_columns: "Does each of these columns hold one source's spend?",
  delay_column: "Did the sources begin on different days?",
  context_columns: "Do these columns say what else was true, such as a price, a holiday or a topic?",
  region_column: "Does a column name the region?",
  size_column: "Does a column say how many people could be reached?",
  cost_column: "Which column holds the costs?",
};

export const questionText = ({ parameter }) =>
  COLUMN_QUESTIONS[parameter] ?? SETTINGS[parameter]?.question ?? "How should this be read?";

/** A list comes as `a|b`, or as JSON if a name holds a bar. */
export const listOf = (text) => (/^\[["\]]/.test(text) ? JSON.parse(text) : text.split("|").filter(Boolean));

const LISTS = [
  ...["amount_columns", "no_value", "no_id", "shared_ids", "control_sources"],
  ...["running_totals", "repeated_totals", "millionths", "context_columns", "national_sources"],
];

/** For the values that rows must have, by column. An empty list of them is all. */
function rowsText(filter) {
  const kept = Object.entries(filter).filter(([, values]) => values.length);
  if (!kept.length) return Object.keys(filter).length ? "All of them" : "I am not sure: count all, and remind me";
  const words = kept.map(([column, values]) => `${column} is ${values.map((one) => one || "empty").join(" or ")}`);
  return `Those where ${words.join(" and ")}`;
}

export function choiceText(parameter, value, layout = {}) {
  const { choices = {}, none } = SETTINGS[parameter] ?? {};
  if (Object.hasOwn(choices, value)) return choices[value];
  if (parameter === "leave_out") return "Leave those rows out";
  if (parameter === "only_rows") return rowsText(JSON.parse(value || "{}"));
  if (parameter === "header_row") return `Row ${value}`;
  if (value === "") return none ?? (parameter === "count_column" ? "No, each row is one response" : "No such column");
  if (LISTS.includes(parameter)) return `Yes: ${listOf(value).join(", ")}`;
  if (value === layout.time_column && parameter === "start_column") return "At its first row";
  if (value === layout.time_column && parameter === "delay_column") return "Each on its first row with spend";
  return parameter.endsWith("_column") && /^\d+$/.test(value) ? `Column ${value}` : value; // as in a table without a header
}

/** Why rows were left out, to follow their number. */
export const REASONS = {
  empty: "empty",
  repeated_header: "repeating the header",
  total: "of totals",
  no_cascade: "without a campaign",
  no_source: "without a source",
  no_time: "without a time",
  no_response: "without a response",
  repeated_response: "of someone who had responded already",
  before_start: "before their campaign's start",
  after_window: "after their campaign was last watched",
  after_gap: "after a day that is not known",
  partial_period: "in a period that is not whole",
  not_observed: "outside the time that was watched",
  cut_short: "cut short",
  far_date: "with a date far from all others",
  filtered: "of a kind that does not count",
  same_response: "of a response that has an earlier row",
  repeated_row: "of a period that comes again",
};
