// Warnings in the page's own words: a headline, the particulars, and what to do on this page.

import { adviceOf, particularsOf, quoted, sourcesIn } from "./facts.js";
import { RULES } from "./verdicts.js";
import { counted, day, duration, estimate, exact, interval, percent, total } from "./numbers.js";

const AUTOMATIC = "Train again with the method “Automatic”.";
const MORE_DATA = "Add more campaigns, and train again.";
const CHECK_HORIZON = "Clear the horizon or make it longer, check the unit of the times, and train again.";
const LITTLE_DATA = "There is little data";

const campaigns = ({ count }) => counted(count, "campaign");
const timeIn = (model, t) => duration(t, model.time_unit);

const fell = (what) => (facts) =>
  `${facts.count > 1 ? `${campaigns(facts)}, such as ${quoted(facts.cascade)},` : quoted(facts.cascade)} would go from ` +
  `${total(facts.before)} ${what} to ${total(facts.after)}.`;

function toLearnOverlap(model) {
  if (model?.method === "tcoverage" && model.data.cascades_with_reached > 0) {
    return `Your data says who responded, but the method TCoverage does not use that. ${AUTOMATIC}`;
  }
  return "To measure it, add a column of who responded, or campaigns that combine sources, or train with an audience size.";
}

function assumedOverlap(facts) {
  if (!facts.sources)
    return "The campaigns do not show whether sources reach the same people, so sets may be overrated.";
  return facts.never_alone
    ? `${sourcesIn(facts)} never ran alone, so its part of the campaigns that it ran in is a guess.`
    : `Nothing shows whom ${sourcesIn(facts)} would share with other sources, so that is taken to be as usual.`;
}

const TAKEN_AS = {
  ignore: "They were left out.",
  typical: "Each counts as an average source.",
  infer: "Each is judged by what followed its own responses, or else counts as an average source.",
  not_excluded: "Only names that are spelled exactly alike are kept out.",
};
const AT_MOST = {
  plan: "Your plan brings",
  candidates: "All sources on offer together bring",
  amounts: "All sources at their upper limits bring",
};

/**
 * By code: the `title`; what it `says`, as a text or from its facts and its version, where the server's words are not
 * for the page; and `advice`, as a text or from its version.
 */
const WARNINGS = {
  // Of a file
  count_mismatch: { title: "A line's count is off" },
  early_date: { title: "A date looks too early" },
  epoch_time: {
    title: "A time looks like a date",
    advice: "Check “Dates written as numbers”, under “How the file is read”.",
  },
  free_source: { title: "A source was taken to be free" },
  hidden_rows: { title: "A quote mark may have swallowed rows" },
  joined_sources: { title: "One source may really be several" },
  missing_value_id: { title: "A name looks like a missing value" },
  mixed_attribute: { title: "A column mixes numbers and text" },
  no_start: { title: "Start dates are missing" },
  no_time: { title: "Rows without a time were left out" },
  number_as_text: { title: "A number was taken for a category" },
  similar_attributes: { title: "Two facts have almost the same name" },
  similar_values: { title: "Some values differ only slightly" },
  outside_the_data: { title: "Some campaigns ran outside the dates of the responses" },
  repeated_id: { title: "A campaign is in the file twice" },
  repeated_responses: {
    title: "Some people responded more than once",
    advice: "To count every response, do not use the column of who responded.",
  },
  repeated_rows: { title: "Some rows are in the file twice" },
  rows_left_out: { title: "Part of the file is not used" },
  short_row: { title: "A row has too few cells" },
  similar_ids: { title: "Some names differ only slightly" },
  split_sources: { title: "A cell was read as several sources" },
  source_responded: { title: "A source is among its own responses" },
  total_row: { title: "A row of totals was left out" },
  unmatched_sources: {
    title: "No name matches a source of your campaigns",
    says: (facts) => `No campaign has ${sourcesIn(facts)}, so the model takes them all for sources that never ran.`,
    advice: "If they did run, check that the table spells the sources as your campaigns do.",
  },
  mixed_rows: { title: "Some rows may not count" },
  rows_filtered: { title: "Rows of some kinds were left out" },
  repeated_ids: { title: "Some rows may be one response" },
  shared_id: { title: "One name may stand for many people" },
  far_date: { title: "A date lies far from the others" },
  missing_amount: { title: "Some spend is missing" },
  missing_count: { title: "Some counts are missing" },
  missing_value: { title: "Some values are missing" },
  negative_number: { title: "Some numbers are negative" },
  not_additive: { title: "People do not add up over days" },
  idle_source: { title: "A source spent nothing" },
  unused_column: { title: "A column was not used" },
  // Of an update
  amounts_fell: { title: "Spend would be lost", says: fell("in spend"), advice: "Check the column of spend." },
  periods_joined: { title: "Each period's rows were added up" },
  not_a_number: { title: "A cell is not a number" },
  context_fell: { title: "Context would be lost", advice: "Check the columns of context, region and size." },
  days_fell: { title: "Days would be lost", says: fell("days"), advice: "To keep them, merge the file instead." },
  gap_filled: { title: "Some days are in neither the file nor the data set" },
  names_fell: {
    title: "Names would be lost",
    says: fell("responses that say who responded"),
    advice: "Check that a column has that role.",
  },
  responses_fell: { title: "Responses would be lost", says: fell("responses") },
  values_fell: { title: "Revenue would be lost", says: fell("in revenue"), advice: "Check the column of revenue." },
  // Of erasing and pruning
  erased_source: {
    title: "A source lost its name too",
    says: "It now has a random name that begins with “erased-”, and no facts.",
  },
  not_compacted: {
    title: "The database's files may still hold the data",
    says: "Make room on the server's disk, and do it again.",
  },
  // Of a version
  cascades_distrusted: {
    title: "Some campaigns were distrusted",
    says: (facts) => `The model gave less weight to ${campaigns(facts)} far from all others. Its report names them.`,
  },
  placebo_credited: { title: "The returns are mostly assumed" },
  baseline_doubtful: { title: "The sources may get too much credit" },
  experiment_missed: { title: "A lift test does not fit" },
  spend_follows_demand: { title: "Spend that follows demand" },
  periods_missing: { title: "Some periods are passed over" },
  controls_unexplained: {
    title: "The times when nothing ran do not fit",
    says: ({ observed, expected }) =>
      `They brought ${estimate(observed)} on average, where the model expects ${estimate(expected)}. ` +
      "They differ from the campaigns in more than their sources, so the effects may be far off.",
  },
  unstable: { title: "A few campaigns decide the answers", advice: "Check those, and add more campaigns." },
  events_unexplained: {
    title: "The numbers run low",
    says: ({ share }) => `The model accounts for only ${percent(share)} of the responses.`,
    advice: "Check that the audience size counts everyone who could respond.",
  },
  few_cascades: {
    title: "There are too few campaigns",
    says: (facts) => `With ${campaigns(facts)}, luck cannot be told from merit.`,
    advice: MORE_DATA,
  },
  few_features: { title: "The model is too small for so many sources", advice: AUTOMATIC },
  horizon_cuts_responses: {
    title: "The horizon cuts off most responses",
    says: ({ horizon, left_out: later, kept }, model) =>
      `Within ${timeIn(model, horizon)} came ${total(kept)}, and ${total(later)} came later.`,
    advice: CHECK_HORIZON,
  },
  horizon_unwatched: {
    title: "Nothing was watched to the end",
    says: ({ t }, model) => `No campaign was watched past ${timeIn(model, t)}, so curves stay flat from there.`,
    advice: "Train with a shorter horizon.",
  },
  level_moved: {
    title: "Campaigns have changed over time",
    says: ({ since, ratio, followed }) =>
      `Since ${day(since)}, they have brought ${estimate(ratio)} times what like ones did early on. ` +
      (followed
        ? "The level may move again, so train anew as campaigns come in."
        : "Answers are at the average of all dates. To follow the change, train with old campaigns set to fade."),
    advice: "",
  },
  loses_to_mean: {
    title: "A simple rule forecasts better",
    says: ({ rule }) => `On campaigns that it had not seen, the model did worse than ${RULES[rule]}.`,
    advice: (model) => (model?.method === "auto" ? MORE_DATA : AUTOMATIC),
  },
  no_events: {
    title: "There are no responses to learn from",
    says: "No campaign has one within the horizon.",
    advice: CHECK_HORIZON,
  },
  not_converged: { title: "Training stopped early", says: "Its numbers may be a little off." },
  nothing_learned: {
    title: "No source is seen to bring anything",
    says: "The responses have no value, or they would all have come anyway.",
    advice: "Check the roles of the columns, and which sources mean that nothing ran.",
  },
  overlap_assumed: { title: "The overlap is assumed, not measured", says: assumedOverlap, advice: toLearnOverlap },
  poor_fit: {
    title: "The model does not fit your campaigns",
    says: (facts) =>
      `For ${sourcesIn(facts)} it expects ${estimate(facts.predicted)}, but ${estimate(facts.observed)} came on average.`,
    advice: "Put unlike campaigns into data sets of their own.",
  },
  population_too_small: {
    title: "The audience size is too small",
    says: "More people responded, so their names were not used.",
    advice: "Raise it or clear it, and train again.",
  },
  rarely_off: {
    title: "Some sources were hardly ever off",
    says: (facts) => `What ${sourcesIn(facts)} brought cannot be told from what would come anyway.`,
    advice:
      "Do not trust an answer that turns them off or far down. Pause them now and then, and store those times too.",
  },
  recent_cascades: {
    title: "Recent campaigns may be unfinished",
    says: (facts) =>
      `${campaigns(facts)} began less than a horizon before the data ends, so late values may be too low.`,
    advice: "Store the file again with “Watched until” filled in, or train with a shorter horizon.",
  },
  sets_tied: {
    title: "Campaigns with several sources look like ties",
    says: "They brought far fewer people than those sources reach alone, so answers for sets follow who responded instead.",
  },
  sources_alike: {
    title: "The sources cannot be told from one another",
    says: "On campaigns that it had not seen, the model did no better than one average for all sources.",
    advice: `Check that the right column names the sources. ${MORE_DATA}`,
  },
  responses_before_sources: {
    title: "Responses came before any source began",
    says: ({ share }) => `${percent(share)} of them did, so the sources may get far too much credit.`,
    advice: "Train with “What comes with no campaign” set to “Learn it”, or check the sources' first days.",
  },
  values_missing: {
    title: "Some responses have no value",
    says: ({ count, mean }) => `For ${counted(count, "response")}, the average of ${estimate(mean)} was taken.`,
  },
  // Of a curve
  amount_never_varied: {
    title: "The spend hardly varied",
    says: (facts) => `What ${sourcesIn(facts)} would bring at another amount is a guess. Vary the spend to learn it.`,
  },
  amount_untried: {
    title: "This spend was never tried",
    says: (facts) =>
      `The return of ${sourcesIn(facts)} at this amount is a guess. ` +
      `${quoted(facts.sources[0])} ran at ${interval(facts.least, facts.most)}.`,
  },
  beyond_horizon: {
    title: "This is later than the model has seen",
    says: ({ horizon, extended }, model) =>
      `It learned from the first ${timeIn(model, horizon)}. ` +
      (extended ? "Later values carry the late growth forward." : "Later values repeat the last, so they may be low."),
  },
  beyond_window: {
    title: "Some sources were not watched this long",
    says: (facts, model) =>
      `For ${sourcesIn(facts)} the record ends sooner, the shortest at ${timeIn(model, facts.t)}. ` +
      "The rest follows the timing of other sources.",
  },
  empty_set: { title: "No source is chosen", says: "" },
  inseparable_sources: {
    title: "Some sources cannot be told apart",
    says: (facts) =>
      `${sourcesIn(facts)} only ever ran together, so each one's part is a guess. ` +
      (facts.other_groups ? `The same goes for ${counted(facts.other_groups, "more group")}. ` : "") +
      "Run them apart to learn it.",
  },
  large_set: {
    title: "More sources than were ever run together",
    says: ({ size, largest }) =>
      `These are ${exact(size)}, and no campaign had more than ${exact(largest)}. If people tire of so many, that does not show.`,
  },
  new_sources: {
    title: "Some sources never ran",
    says: (facts) => `The estimate for ${sourcesIn(facts)} rests on facts alone, so mind the interval.`,
  },
  no_response: {
    title: "Some sources brought no response",
    says: (facts) => `None can be put down to ${sourcesIn(facts)}. With few campaigns, that can be chance.`,
  },
  small_set: {
    title: "Fewer sources than ever ran together",
    says: ({ smallest }) => `No campaign had fewer than ${exact(smallest)}, so what so few bring is a guess.`,
  },
  thin_data: {
    title: LITTLE_DATA,
    says: (facts) =>
      `The estimate for ${sourcesIn(facts)} rests on ${facts.most_cascades > 1 ? "one or two campaigns" : "one campaign"}, ` +
      "so it may be far off.",
  },
  unknown_sources: {
    title: "Some sources are new to the model",
    says: (facts) => `It never saw ${sourcesIn(facts)}. ${TAKEN_AS[facts.taken_as]}`,
  },
  // Of a plan
  missing_costs: {
    title: "Some costs are missing",
    says: (facts) => `The total is unknown, as there is no cost for ${sourcesIn(facts)}.`,
  },
  no_cost: { title: "Some sources have no cost" },
  nothing_affordable: {
    title: "The budget buys nothing",
    says: ({ source, cost }) => `The cheapest source that reaches anyone, ${quoted(source)}, costs ${exact(cost)}.`,
  },
  search_limited: { title: "The search was cut short", says: "With fewer sources on offer, it can look more closely." },
  none_proven: { title: "No source has run that often" },
  overlap_unknown: { title: "Its overlap is not known" },
  small_gains_left: {
    title: "Many small gains are left",
    says: ({ most }) => `Each other source adds under a thousandth, but all together would bring ${estimate(most)}.`,
    advice: "A plan by target takes such small gains too.",
  },
  target_not_met: {
    title: "The target is not met",
    says: ({ cost }) =>
      cost ? `The cheapest split found that meets it costs ${estimate(cost)}.` : "This is the closest plan found.",
  },
  target_unreachable: {
    title: "The target is out of reach",
    says: ({ of, most, t }, model) => `${AT_MOST[of]} ${estimate(most)} within ${timeIn(model, t)}.`,
    advice: "Lower it, or allow more time.",
  },
  thin_picks: {
    title: LITTLE_DATA,
    says: (facts) =>
      `Fewer than ${facts.fewer_than} campaigns speak for ${sourcesIn(facts)}. Sources that look best were often lucky, ` +
      "so expect less, or try them again first.",
  },
  unpriced_left_out: {
    title: "Sources without a cost were left out",
    says: (facts) => `There is none for ${sourcesIn(facts)}, and one of those may do better.`,
  },
  unused_costs: { title: "Some costs match no source" },
  // Of a split
  budget_unspent: {
    title: "Part of the budget is not spent",
    says: (facts) =>
      `${estimate(facts.left)} is left, as ` +
      (facts.count
        ? `the smallest worthwhile spend on ${sourcesIn(facts)} does not fit.`
        : "every source is at its most, which is at first the largest amount tried."),
  },
  no_amounts: {
    title: "Sources without recorded spend were left out",
    says: (facts) => `No campaign has an amount for ${sourcesIn(facts)}.`,
  },
  smallest_above_max: {
    title: "Some sources cannot take the smallest spend",
    says: (facts) => `It is above the most for ${sourcesIn(facts)}.`,
    advice: "Raise their most under “Limits”.",
  },
  nothing_between_dates: { title: "Nothing ran between these dates", says: "Choose others, or clear them." },
  // Of a forecast
  far_from_expected: {
    title: "This is far from what was expected",
    says: "Check its amounts, and how long it has run. If they are right, the range may be too narrow.",
  },
  context_unknown: {
    title: "Part of the context is new to the model",
    says: ({ names }) => `${names.map(quoted).join(", ")} had no such value in training, and counts as usual.`,
  },
  context_untried: {
    title: "The context is outside what was seen",
    says: ({ names }) => `The effect of ${names.map(quoted).join(", ")} at this value is a guess.`,
  },
  region_unknown: {
    title: "This region is new to the model",
    says: ({ region }) => `${quoted(region)} counts as an average region.`,
  },
  size_not_proportional: {
    title: "Outcomes do not follow the size",
    says: "The model takes twice the size to bring twice as much, and your campaigns do not bear that out.",
    advice: "Upload that column as context instead, and train again.",
  },
  size_unknown: {
    title: "The size has no effect",
    says: "No campaign in training had a size.",
  },
  values_assumed: {
    title: "The revenue so far is a guess",
    says: "The responses have no revenue, so each counts as an average one.",
  },
  // Of a track record
  off_timeline: {
    title: "Some periods were not scored",
    says: "Their region is new to the model, or they do not follow the periods before them.",
  },
  amounts_unused: {
    title: "Some amounts could not be used",
    says: "A source that had no spend in training was taken to run as usual.",
  },
  attributes_of_today: {
    title: "Today's facts about sources were used",
    says: "If they grew with a source's success, as followers do, these figures flatter the model.",
  },
  cuts_skipped: { title: "Some dates could not be scored", says: "The table of dates says why." },
  few_forecasts: { title: "Few campaigns were scored", says: "Every figure here is rough." },
  forecasts_biased: { title: "The forecasts lean one way" },
  latest_scored: { title: "Only the latest campaigns were scored", says: "There are too many to score them all." },
  loses_to_rival: {
    title: "A simple rule forecast better",
    says: "See “Beside simple rules”.",
    advice: "Check the data, and plan with care.",
  },
  no_ranges: { title: "This version has no ranges" },
  no_rivals_trained: {
    title: "There are no simple rules to compare with",
    says: "They could not be taught the campaigns that this version learned from.",
  },
  ranges_missed: { title: "A range held too seldom" },
  scored_past_horizon: {
    title: "Some campaigns ran past the horizon",
    says: "Their forecasts reach past what the model had seen.",
  },
  still_running: { title: "Some campaigns may be unfinished", says: "They were scored up to where the data ends." },
  undated_cascades: {
    title: "Campaigns without a date were left out",
    says: "Nothing tells when they ran.",
  },
  unscored_values: { title: "Campaigns without revenue were left out", says: "They have responses, but no values." },
};

/** `model` is the version that the warning is about, if any. */
export function warningText(warning, model) {
  const { title = "Take care", says, advice = !says && adviceOf(warning) } = WARNINGS[warning.code] ?? {};
  const parts = [particularsOf(warning, says, model), typeof advice === "function" ? advice(model) : advice];
  return { title, text: parts.filter(Boolean).join(" ") };
}
