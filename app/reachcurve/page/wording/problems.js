// Errors in the page's own words, by the problem's code or else by its status.

import { Problem, apiKey } from "../core/api.js";
import { adviceOf, causeOf, particularsOf, quoted, sourcesIn } from "./facts.js";

const BY_CODE = {
  no_answer: () => "The server did not answer. Check that it is running.",
  file_not_sent: () => "The file could not be sent. If it has changed since you chose it, choose it again.",
  foreign_answer: ({ status }) => `The server, or a proxy before it, answered with error ${status}.`,
  disk_full: () => `The server's disk is full. ${ASK_OPERATOR}`,
  cannot_merge: (problem) =>
    `${causeOf(problem)} ${adviceOf(problem) || "Export the whole campaign with all its columns."} ` +
    "Or choose “Replace it” above, to see what that would lose.",
  cascade_moved: () =>
    "Someone has added to this campaign meanwhile, so nothing was stored. Reload to see what it holds.",
  name_taken: () => "That name is taken. Give another, or choose that data set under “Store in”.",
  unknown_source: (problem) => `${particularsOf(problem, neverSeen)} Remove the name, and choose one from the list.`,
  included_and_excluded: () => "A source cannot be both in the plan and under “Never pick”. Remove it from one.",
  too_many_included: () => "More sources are under “Always include” than this number allows.",
  included_over_budget: () => "The sources under “Always include” cost more than this.",
  no_amounts: ({ arguments: facts }) =>
    `No campaign has a spend${facts.sources ? ` for ${sourcesIn(facts)}` : ""}. ` +
    "Leave the amount empty, or train on campaigns with their spend.",
  min_above_max: ({ arguments: { source } }) => `The least of ${quoted(source)} is above its most.`,
  mins_over_budget: () => "The least amounts under “Limits” cost more than the budget. Raise it, or lower them.",
  min_not_offered: () => "A source whose spend was never recorded cannot have a least amount. Clear that box.",
  budget_needs_dates: ({ arguments: { periods } }) =>
    `That looks like the budget of ${periods} periods. Choose “Between two dates” under “Spend it”.`,
  date_too_far: () => "That date is far from the data. Check its year.",
  end_before_start: () => "Give a date after the one under “From”.",
  no_periods: () => "No period begins between these dates. Give a later one.",
  needs_dates: () => "This needs campaigns that began on at least two different dates.",
  no_values: () => "No campaign has revenue. Learn the number of responses, or add a file with revenue.",
  train_again: () =>
    "This version is from an earlier release, and knows only averages. Train again to track campaigns.",
  missing_cost: () => "Every source under “Always include” needs a cost here. Write 0 for a free one.",
};

const BY_STATUS = {
  401: () => "That key is not one of this server's.",
  403: (problem) => (apiKey.get() ? READ_ONLY : `${causeOf(problem)} ${ASK_OPERATOR}`),
  408: () => "The connection was too slow.",
  429: () => "The server is busy with other work. Try again in a moment.",
  500: (problem) => `${causeOf(problem)} ${ASK_OPERATOR}`,
  503: () => `The server cannot use its database just now. If that lasts: ${ASK_OPERATOR}`,
};

const READ_ONLY = "Your key is read-only, so it cannot change anything. Enter a full one under “Key”, at the top.";
const ASK_OPERATOR = "Tell whoever runs the server.";

function neverSeen(facts) {
  const alike = facts.similar.count ? ` It knows ${sourcesIn(facts.similar)}.` : "";
  return `The model never saw ${sourcesIn(facts)}.${alike}`;
}

/** `expects` is what the control at fault takes, which says more than the server's account of a refused value. */
export function problemText(error, expects) {
  if (!(error instanceof Problem)) return error.message;
  const wording = BY_CODE[error.code] ?? BY_STATUS[error.status];
  if (wording) return wording(error);
  return (error.status === 422 && expects) || [causeOf(error), adviceOf(error)].filter(Boolean).join(" ");
}

/** Whether the same request may well succeed later. */
export const mayPass = ({ status }) => [0, 408, 429].includes(status) || status >= 500;
