// A question that a file leaves open, with its choices.

import { h, named, note } from "../core/dom.js";
import { causeOf } from "../wording/facts.js";
import { choiceText, questionText } from "../wording/reading.js";

/**
 * `asked` is the server's question, and `settle` gets the choice. An answered question stays in sight with its
 * `answer`, which can be changed. `proposal` is the choice to mark as the likeliest.
 */
export function question(asked, settle, { answer, proposal, layout } = {}) {
  const { code, parameter, choices, message } = asked;
  const name = `question-${code}-${parameter}`;
  function choice(value, index) {
    const oninput = () => settle(value);
    const radio = h("input", { type: "radio", name, id: `${name}-${index}`, checked: value === answer, oninput });
    const tag = value === proposal && answer === undefined && h("span", { class: "tag" }, "likely");
    return h("label", { class: "check" }, radio, named(choiceText(parameter, value, layout)), tag);
  }
  return h(
    "fieldset",
    { class: `question ${answer === undefined ? "" : "answered"}` },
    h("legend", {}, questionText(asked)),
    message && note(causeOf(asked)),
    h("div", { class: "choices" }, choices.map(choice)),
  );
}

/** The questions of a refusal. */
export function questionsOf({ body = {} }) {
  return body.questions ?? [];
}
