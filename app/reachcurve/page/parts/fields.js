// Form controls with their labels, and errors beside the control that answers them.

import { Mistake } from "../core/api.js";
import { h, newId } from "../core/dom.js";
import { readDuration } from "../core/durations.js";
import { regionsOf } from "../wording/measure.js";
import { failure } from "./notices.js";

/**
 * `name` is the API's name for what the control gives: an error with that `field` is shown here, in the words of
 * `expects` if there are any. `content` stands in for the control where more goes with it.
 */
export function field(label, control, { name, expects, hint, content = control } = {}) {
  control.id ||= newId();
  const help = hint && h("small", { id: newId() }, hint);
  if (help) control.setAttribute("aria-describedby", help.id);
  const attributes = { class: "field", "data-field": name, "data-expects": expects };
  return h("div", attributes, h("label", { for: control.id }, label), content, help);
}

export function clearErrors(form) {
  form.querySelectorAll(".field > .failure").forEach((old) => old.remove());
  form.querySelectorAll("[aria-invalid]").forEach((control) => control.removeAttribute("aria-invalid"));
}

/**
 * Show an error beside the control that its `field` names, or that it holds as `control`.
 * Returns that control and its name, if there is one in `form`.
 */
export function placeError(form, error) {
  const named = (one) => one.dataset.field.split(",").includes(error.field) && !one.closest("[hidden]");
  const place = error.control?.closest("[data-field]") ?? [...form.querySelectorAll("[data-field]")].find(named);
  if (!place) return null;
  place.append(failure(error, place.dataset.expects));
  const fold = place.closest("details");
  fold?.setAttribute("open", "");
  const label = place.querySelector("label");
  const control = error.control ?? label?.control;
  control?.setAttribute("aria-invalid", "true");
  const title = label ?? fold.querySelector("summary");
  return { control: control ?? title, name: title.textContent };
}

/** Tell the form around a control that its value changed, where the browser would not. */
export const edited = (element) => element.dispatchEvent(new Event("input", { bubbles: true }));

/** `choices` are pairs of a value and its label. */
export function select(choices, chosen, attributes) {
  const options = choices.map(([value, label]) => h("option", { value, selected: value === chosen }, label));
  return h("select", attributes, options);
}

export function checkbox(label, checked) {
  const input = h("input", { type: "checkbox", checked });
  return { input, element: h("label", { class: "check" }, input, label) };
}

/** A row of radio buttons, of which one is chosen. */
export function segments(legend, choices, chosen) {
  const name = newId();
  const radio = (value) => h("input", { type: "radio", name, value, checked: value === chosen, class: "unseen" });
  const labels = choices.map(([value, label]) => h("label", {}, radio(value), label));
  const element = h("fieldset", {}, h("legend", {}, h("h2", {}, legend)), h("div", { class: "segments" }, labels));
  return {
    element,
    value: () => element.querySelector(":checked").value,
    choose: (value) => (element.querySelector(`[value=${value}]`).checked = true),
  };
}

/** Typed text that `parse` makes a number of. `read` gives undefined if it is empty, and throws if it is no such number. */
export function typedField(label, { name, expects, hint, value, placeholder, inputmode }, parse) {
  const input = h("input", { value, placeholder, inputmode, autocomplete: "off" });
  const text = () => input.value.trim();
  function read() {
    if (text() === "") return undefined;
    const number = parse(text());
    if (!Number.isFinite(number)) throw new Mistake(name, parse === readNumber ? numberAdvice(text()) : expects);
    return number;
  }
  return { input, text, read, element: field(label, input, { name, expects, hint }) };
}

const A_NUMBER = "Give a number, such as 1200 or 12.5.";

/** Why `readNumber` refused this text. */
export function numberAdvice(text) {
  if (/^[-−]/.test(text)) return "Give a number of at least 0.";
  if (/\p{Sc}|%|\d\s*\p{L}|\p{L}\s*\d/u.test(text)) return "Give the number alone, without a currency or a unit.";
  if (text.includes(",")) return "Give a number without commas, such as 1200 or 12.5.";
  return /\d\s+\d/.test(text) ? "Give a number without spaces, such as 1200." : A_NUMBER;
}

/** A comma is refused, as 1,200 is two numbers in two countries. */
export const readNumber = (text) => (/^(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text) : NaN);
const readCount = (text) => (/^0*[1-9]\d*$/.test(text) ? Number(text) : NaN);

export function numberField(label, { whole = false, ...options }) {
  const expects = whole ? "Give a whole number of at least 1." : A_NUMBER;
  const inputmode = whole ? "numeric" : "decimal";
  return typedField(label, { expects, inputmode, ...options }, whole ? readCount : readNumber);
}

/** A number on each line, as a spreadsheet's column is pasted. An empty line is refused, as it may stand for a 0. */
export function linesField(label, { name, hint, value, parse = readNumber, expects }) {
  const area = h("textarea", { rows: 3, spellcheck: "false" }, value);
  const text = () => area.value.trim();
  function read() {
    const lines = text() ? text().split(/[ \t]*\n[ \t]*/) : [];
    const wrong = lines.find((line) => !Number.isFinite(parse(line || "?")));
    if (wrong !== undefined) throw new Mistake(name, expects ?? `${numberAdvice(wrong)} Write one a line.`);
    return lines.map((line) => parse(line));
  }
  return { text, read, element: field(label, area, { name, hint }) };
}

export function durationField(label, unit, { hint = "", ...options }) {
  const expects = `Give a number of ${unit} above 0, or a time with its unit, such as 90m, 36h or 7d.`;
  const full = `${hint} In ${unit}, or with a unit: 90m, 36h, 7d.`;
  return typedField(label, { expects, hint: full, ...options }, (text) => readDuration(text, unit));
}

/** `read` gives an ISO date, or undefined if the box is empty. */
export function dateField(label, { name, hint, value }) {
  const input = h("input", { type: "date", value, max: "9999-12-31" });
  return { input, read: () => input.value || undefined, element: field(label, input, { name, hint }) };
}

/** It is hidden unless there are several regions. */
export function regionField({ model, params }) {
  const regions = regionsOf(model).map((region) => [region, region]);
  const choice = select([["", "All regions"], ...regions], params.get("region"));
  const element = field("Region", choice, { name: "region" });
  element.hidden = regions.length < 2;
  return { read: () => choice.value || undefined, element };
}

export function deadlineField({ model, params }, usual = model.horizon) {
  const placeholder = Number(usual.toPrecision(6));
  const deadline = durationField("Deadline", model.time_unit, { name: "t", value: params.get("t"), placeholder });
  return { ...deadline, read: () => deadline.read() ?? usual };
}

export function form(onsubmit, attributes, ...children) {
  const submit = (event) => {
    event.preventDefault();
    onsubmit();
  };
  return h("form", { onsubmit: submit, ...attributes }, children);
}
