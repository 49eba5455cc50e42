// Warnings and errors. A warning gets a plain headline; the server's message under it names the particulars.

import { h } from "../core/dom.js";

const HEADLINES = {
  beyond_horizon: "This is later than the model has seen",
  beyond_window: "Some sources were not watched this long",
  compared_by_size: "Some costs are missing",
  count_mismatch: "A line's count is off",
  early_date: "A date looks too early",
  empty_set: "No source is chosen",
  poor_fit: "The model does not fit your cascades",
  epoch_time: "A time looks like a date",
  events_unexplained: "The numbers run low",
  few_features: "The model is too small for so many sources",
  hidden_rows: "A quote mark may have swallowed rows",
  horizon_unwatched: "Nothing was watched to the end",
  inseparable_sources: "Some sources cannot be told apart",
  joined_sources: "One source may really be several",
  large_set: "More sources than were ever run together",
  missing_costs: "Some costs are missing",
  missing_value_id: "A name looks like a missing value",
  no_cost: "Some sources have no cost",
  no_events: "There are no responses to learn from",
  no_response: "Some sources brought no response",
  no_start: "Start dates are missing",
  no_time: "Rows without a time were left out",
  not_converged: "Training stopped early",
  nothing_affordable: "The budget buys nothing",
  other_tests: "These versions took different tests",
  overlap_assumed: "The overlap is assumed, not measured",
  population_too_small: "The audience size is too small",
  recent_cascades: "Recent cascades may be unfinished",
  repeated_id: "A cascade is in the file twice",
  repeated_responses: "Some people responded more than once",
  search_limited: "The search was cut short",
  similar_ids: "Some names differ only slightly",
  small_gains_left: "Many small gains are left",
  source_responded: "A source is among its own responses",
  target_not_met: "The target is not met",
  target_unreachable: "The target is out of reach",
  thin_data: "There is little data",
  thin_picks: "Some picks rest on little data",
  total_row: "A row of totals was left out",
  unknown_sources: "Some sources are new to the model",
  unused_column: "A column was not used",
  unused_costs: "Some costs match no source",
};

// The server's messages use the API's names.
const TERMS = {
  "`reached`": "a column of your file that says who responded",
  "`population`": "the audience size, under Train",
  observed_until: "“Watched until”, under “How the file is read”",
};

function explained(message) {
  const used = Object.entries(TERMS).filter(([term]) => message.includes(term));
  return used.length > 0 && h("small", {}, `Here ${used.map((entry) => entry.join(" is ")).join(", and ")}.`);
}

/** `shown` are warnings that already stand nearby. One with `about` says which set or version it is of. */
export function warnings(list, shown = []) {
  const fresh = list.filter(({ message }) => !shown.some((other) => other.message === message));
  const items = [...Map.groupBy(fresh, ({ message }) => message)].map(([message, same]) => {
    const about = same[0].about ? ` (${same.map((warning) => warning.about).join(", ")})` : "";
    return h(
      "li",
      {},
      h("strong", {}, `${HEADLINES[same[0].code] ?? "Take care"}${about}.`),
      " ",
      message,
      explained(message),
    );
  });
  return items.length > 0 && h("ul", { class: "warnings", "aria-label": "Warnings" }, items);
}

export const sentence = (text) => text[0].toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");

export const failure = (error) => h("p", { class: "failure", role: "alert" }, sentence(error.message));
