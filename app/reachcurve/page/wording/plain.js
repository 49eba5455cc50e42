// The server's messages are written for programmers. The page takes from them only the particulars: names, places and
// figures. What to do about them, it words itself.

import { capital } from "./numbers.js";
import { SETTINGS, choiceText } from "./reading.js";

const QUOTED = /(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w)/g; // a user's own text, which stays as it is
const API_WORD = /`|\w_\w|\w=|\w\[|[{}]|\?\w|(?:^|\s)\/\w|\b(?:GET|POST|PUT|DELETE|JSON body|candidates|null)\b/;

const terms = (unit) => [
  [/^(?:include|exclude|sources|sets|candidates|costs|cascades)(?:\[\d+\])*: /, ""],
  [/\b(\w+)=([\w-]+)/g, (all, name, value) => (SETTINGS[name]?.choices ? `“${choiceText(name, value)}”` : all)],
  [/`reached`|\breached(?:\[\d+\]|_column)/g, "“who responded”"],
  [/`?\bpopulation\b`?/g, "the audience size"],
  [/^limits\[(.*?)\]/, "$1"],
  [/\b(a|its|their) min\b/g, "$1 least amount"],
  [/\b(a|its|their) max\b/g, "$1 upper limit"],
  [/\ball candidates\b/g, "all sources on offer"],
  [/\bcosts lacks\b/g, "there is no cost for"],
  [/\bobserved_until\b/g, "“Watched until”"],
  [/\bevents\[\d+\]/g, "a time"],
  [/\bt = ([\d.e+-]*\d)/g, `$1 ${unit}`],
  [/\battributes\b/g, "facts"],
  [/\bheld-out cascades\b/g, "campaigns that it had not seen"],
  [/\b([Cc])ascade/g, "$1ampaign"],
  [/\bevent(s?)\b/g, "response$1"],
  [/\bare only 1 /g, "is only 1 "],
  [/\b1 (\w+)\(s\)/g, "1 $1"],
  [/\(s\)/g, "s"],
  // Any other name is spelled out as words.
  [/`|\[\d+\]/g, ""],
  [/(?<=\w)[_=](?=\w)/g, " "],
];

const translated = (text, unit) => terms(unit).reduce((result, [term, words]) => result.replace(term, words), text);

/**
 * A message starts with its cause and place, which is kept, with any API name spelled out as words. Its further
 * clauses are kept if they need no such name, unless `causeOnly`.
 */
export function plain(message, { unit = "", causeOnly = false } = {}) {
  const quotes = [];
  const masked = message.replaceAll("\0", "").replace(QUOTED, (quote) => `\0${quotes.push(quote.slice(1, -1)) - 1}\0`);
  const [cause, ...rest] = masked.split(/[.;]\s+/);
  const further = causeOnly ? [] : rest.filter((clause) => !API_WORD.test(clause));
  const clauses = [cause, ...further].map((clause) => capital(translated(clause, unit)));
  const text = clauses.join(". ").replace(/\0(\d+)\0/g, (_, index) => `“${quotes[index]}”`);
  return /[.?]$/.test(text) ? text : `${text}.`;
}
