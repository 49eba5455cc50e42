// What errors, warnings and questions share. Each has a code and `arguments`, its facts, from which the page words it.

import { capital, some } from "./numbers.js";
import { ROLES, SETTINGS } from "./reading.js";

export const sentence = (text) => capital(/[.?]$/.test(text) ? text : `${text}.`);
export const quoted = (id) => `“${id}”`;
export const sourcesIn = ({ sources, count }) => some(sources.map(quoted), sources.length, count);

/** The server's words, without advice that is for programmers. */
export const causeOf = ({ message, arguments: facts }) => sentence(facts?.cause ?? message);

/** The server's advice names parameters. The page points to the controls that stand for them, if it has any. */
export function adviceOf({ arguments: { advice, terms = [] } = {} }) {
  if (!terms.length) return advice && sentence(advice);
  const names = [...new Set(terms.map((term) => term.split("=")[0]))];
  const listed = (labelOf) => names.map(labelOf).filter(Boolean).map(quoted).join(" or ");
  const [roles, settings] = [listed((name) => ROLES[name]), listed((name) => SETTINGS[name]?.label)];
  const places = [
    roles && `which column has the role ${roles}`,
    settings && `${settings} under “How the file is read”`,
  ];
  return (roles || settings) && `Check ${places.filter(Boolean).join(", or ")}.`;
}

/**
 * `own` is the page's wording: a text, or a function of the facts. What an earlier release stored has no facts, so there
 * the server's words stand in.
 */
export function particularsOf(notice, own, ...more) {
  if (typeof own !== "function") return own ?? causeOf(notice);
  return Object.keys(notice.arguments ?? {}).length ? own(notice.arguments, ...more) : causeOf(notice);
}
