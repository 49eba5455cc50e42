// Warnings in the page's own words: a headline, the particulars from the server's message, and what to do on this page.

import { plain } from "./plain.js";

const AUTOMATIC = "Train again with the method “Automatic”.";
const MORE_DATA = "Add more campaigns, and train again.";
const CHECK_HORIZON = "Clear the horizon or make it longer, check the unit of the times, and train again.";

function toLearnOverlap(model) {
  if (model?.method === "tcoverage" && model.data.cascades_with_reached > 0) {
    return `Your data says who responded, but the method TCoverage does not use that. ${AUTOMATIC}`;
  }
  return "To measure it, add a column of who responded, or campaigns that combine sources, or train with an audience size.";
}

/**
 * By code: a headline; then advice, or a function of the version that gives it, where the server's is not for the page;
 * then particulars, where the server's are for statisticians.
 */
const WARNINGS = {
  // Of a file
  count_mismatch: ["A line's count is off"],
  early_date: ["A date looks too early"],
  epoch_time: ["A time looks like a date", "Check “Dates written as numbers”, under “How the file is read”."],
  hidden_rows: ["A quote mark may have swallowed rows"],
  joined_sources: ["One source may really be several"],
  missing_value_id: ["A name looks like a missing value"],
  mixed_attribute: ["A column mixes numbers and text", "Write numbers without units, and leave unknown ones empty."],
  no_start: ["Start dates are missing"],
  no_time: ["Rows without a time were left out"],
  names_fell: ["Fewer responders would be named", "Check that the column of who responded is used."],
  number_as_text: ["A number was taken for a category"],
  responses_fell: ["Responses would be lost", "If the file has only the new ones, add them under “Track” instead."],
  similar_attributes: ["Two facts have almost the same name"],
  similar_values: ["Some values differ only slightly"],
  time_unit_assumed: ["The unit of time was assumed", "If it is wrong, set it under “How the file is read”."],
  repeated_id: ["A campaign is in the file twice"],
  repeated_responses: [
    "Some people responded more than once",
    "To count every response, do not use the column of who responded.",
  ],
  repeated_rows: ["Some rows are in the file twice"],
  rows_left_out: ["Part of the file is not used"],
  similar_ids: ["Some names differ only slightly"],
  split_sources: [
    "A cell was read as several sources",
    "If it is one name, say so under “How the file is read”, at “Several sources in a cell”.",
  ],
  source_responded: ["A source is among its own responses"],
  total_row: ["A row of totals was left out"],
  unused_column: ["A column was not used"],
  // Of erasing and pruning
  erased_source: ["A source lost its name too", "It now has a random name that begins with “erased-”, and no facts."],
  not_compacted: ["The database's files may still hold the data", "Make room on the server's disk, and do it again."],
  // Of a version
  events_unexplained: ["The numbers run low", "Check that the audience size counts everyone who could respond."],
  few_cascades: ["There are too few campaigns", MORE_DATA],
  few_features: ["The model is too small for so many sources", AUTOMATIC],
  horizon_cuts_responses: ["The horizon cuts off most responses", CHECK_HORIZON],
  horizon_unwatched: ["Nothing was watched to the end", "Train with a shorter horizon."],
  level_moved: [
    "Campaigns have changed over time",
    (model) =>
      model?.fitted?.drift?.level_half_life_seconds === null
        ? "Answers are at the average of all dates. To follow the change, train with old campaigns set to fade."
        : "The level may move again, so train anew as campaigns come in.",
  ],
  loses_to_mean: [
    "A simple rule forecasts better",
    (model) => (model?.method === "auto" ? MORE_DATA : AUTOMATIC),
    "On campaigns that it had not seen, the model did worse than an average for each source.",
  ],
  no_events: ["There are no responses to learn from", CHECK_HORIZON],
  not_converged: ["Training stopped early", "Its numbers may be a little off."],
  nothing_learned: [
    "No source is seen to bring anything",
    "Check the roles of the columns, and which sources mean that nothing ran.",
  ],
  overlap_assumed: ["The overlap is assumed, not measured", toLearnOverlap],
  poor_fit: ["The model does not fit your campaigns", "Put unlike campaigns into data sets of their own."],
  population_too_small: ["The audience size is too small", "Raise it or clear it, and train again."],
  rarely_off: [
    "Some sources were hardly ever off",
    "Do not trust an answer that turns them off or far down. Pause them now and then, and store those times too.",
  ],
  recent_cascades: [
    "Recent campaigns may be unfinished",
    "If they were still running, late values are too low. Store the file again with “Watched until” filled in, or train with a shorter horizon.",
  ],
  sources_alike: [
    "The sources cannot be told from one another",
    `Check that the right column names the sources. ${MORE_DATA}`,
  ],
  responses_before_sources: ["Responses came before any source began"],
  values_missing: ["Some responses have no value"],
  // Of a curve
  amount_never_varied: ["The spend hardly varied"],
  amount_untried: ["This spend was never tried"],
  beyond_horizon: ["This is later than the model has seen"],
  beyond_window: ["Some sources were not watched this long"],
  empty_set: ["No source is chosen"],
  inseparable_sources: ["Some sources cannot be told apart"],
  large_set: ["More sources than were ever run together"],
  new_sources: ["Some sources never ran"],
  no_response: ["Some sources brought no response"],
  small_set: ["Fewer sources than ever ran together"],
  thin_data: ["There is little data"],
  unknown_sources: ["Some sources are new to the model"],
  // Of a plan
  missing_costs: ["Some costs are missing"],
  no_cost: ["Some sources have no cost"],
  nothing_affordable: ["The budget buys nothing"],
  search_limited: ["The search was cut short"],
  small_gains_left: ["Many small gains are left"],
  target_not_met: ["The target is not met"],
  target_unreachable: ["The target is out of reach", "Lower it, or allow more time."],
  thin_picks: ["Some picks rest on little data"],
  unpriced_left_out: ["Sources without a cost were left out"],
  unused_costs: ["Some costs match no source"],
  // Of a split
  budget_unspent: ["Part of the budget is not spent"],
  no_amounts: ["Sources without recorded spend were left out"],
  smallest_above_max: ["Some sources cannot take the smallest spend", "Raise their most under “Limits”."],
  // Of a forecast
  far_from_expected: [
    "This is far from what was expected",
    "Check its amounts, and how long it has run. If they are right, the range may be too narrow.",
  ],
  values_assumed: [
    "The revenue so far is a guess",
    "",
    "The responses have no revenue, so each counts as an average one.",
  ],
  // Of a track record
  amounts_unused: ["Some amounts could not be used"],
  attributes_of_today: [
    "Today's facts about sources were used",
    "",
    "If they grew with a source's success, as followers do, these figures flatter the model.",
  ],
  cuts_skipped: ["Some dates could not be scored", "", "The table of dates says why."],
  few_forecasts: ["Few campaigns were scored"],
  forecasts_biased: ["The forecasts lean one way"],
  latest_scored: ["Only the latest campaigns were scored"],
  loses_to_rival: [
    "A simple rule forecast better",
    "Check the data, and plan with care.",
    "See “Beside simple rules”.",
  ],
  no_ranges: ["This version has no ranges"],
  no_rivals_trained: ["There are no simple rules to compare with"],
  ranges_missed: ["A range held too seldom"],
  scored_past_horizon: ["Some campaigns ran past the horizon"],
  still_running: ["Some campaigns may be unfinished", "", "They were scored up to where the data ends."],
  undated_cascades: ["Campaigns without a date were left out", "", "A replay cannot tell when they were known."],
  unscored_values: ["Campaigns without revenue were left out"],
};

/** `model` is the version that the warning is about, if any. */
export function warningText({ code, message }, model) {
  const [headline, advice, own] = WARNINGS[code] ?? ["Take care"];
  const particulars = own ?? plain(message, { unit: model?.time_unit, causeOnly: advice !== undefined });
  return { headline, particulars, advice: typeof advice === "function" ? advice(model) : advice };
}
