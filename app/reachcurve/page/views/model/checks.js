// The attempts to refute a version, and the campaigns that it distrusted.

import { card, h, named, note } from "../../core/dom.js";
import { table } from "../../parts/table.js";
import { day, estimate, some } from "../../wording/numbers.js";
import { CHECKS } from "../../wording/verdicts.js";
import { warningText } from "../../wording/warnings.js";

const OUTCOMES = { passed: ["Passed", "good"], failed: ["Failed", "unusable"], untested: ["Not tested", "weak"] };
const CAUSES = {
  large: "Far more came than expected",
  small: "Far less came than expected",
  amounts: "A spend is far from all others, so check its unit",
};

export function checksCard({ checks, verdict }) {
  const result = ({ outcome }) => h("span", { class: `tag ${OUTCOMES[outcome][1]}` }, OUTCOMES[outcome][0]);
  // A check that rests on a warning is named by it, as the warning stands above.
  const finding = ({ message, arguments: { code } }) => (code ? `${warningText({ code, message }).title}.` : message);
  const columns = [
    { title: "Check", cell: ({ name }) => CHECKS[name] ?? name },
    { title: "Result", cell: result },
    { title: "What was found", cell: finding },
  ];
  return (
    checks.length > 0 &&
    verdict !== "unusable" &&
    card(
      "How it was checked",
      table("Checks", columns, checks),
      note("A version is good only if it fails none, and passes those against simple rules and of its ranges."),
    )
  );
}

export function unusualCard({ unusual_cascades: unusual }) {
  const columns = [
    { title: "Campaign", cell: ({ cascade, start }) => [named(cascade), start && h("small", {}, day(start))] },
    { title: "Sources", cell: ({ sources }) => named(some(sources, 3) || "Nothing ran") },
    { title: "Came", number: true, cell: ({ observed }) => estimate(observed) },
    { title: "Expected", number: true, cell: ({ expected }) => estimate(expected) },
    { title: "What is odd", cell: ({ cause }) => CAUSES[cause] },
  ];
  return (
    unusual.length > 0 &&
    card(
      "Campaigns that it distrusted",
      table("Distrusted campaigns", columns, unusual),
      note("They count for less, so that none decides an answer alone. If one is a slip, mend it and train again."),
    )
  );
}
