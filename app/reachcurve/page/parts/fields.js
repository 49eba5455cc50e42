// Form controls with their labels.

import { h, newId } from "../core/dom.js";

export function field(label, control, hint, content = control) {
  control.id ||= newId();
  const help = hint && h("small", { id: newId() }, hint);
  if (help) control.setAttribute("aria-describedby", help.id);
  return h("div", { class: "field" }, h("label", { for: control.id }, label), content, help);
}

/** `choices` are pairs of a value and its label. */
export function select(choices, chosen, attributes) {
  const options = choices.map(([value, label]) => h("option", { value, selected: value === chosen }, label));
  return h("select", attributes, options);
}

export const numberInput = (value, attributes) =>
  h("input", { type: "number", min: 0, step: "any", value, ...attributes });
export const numberIn = (input) => (input.value === "" ? undefined : input.valueAsNumber);

export function checkbox(label, checked) {
  const input = h("input", { type: "checkbox", checked });
  return { input, element: h("label", { class: "check" }, input, label) };
}

/** A number in the model's unit, or a duration such as 36h, which the server reads. */
export function deadlineField(model, value) {
  const input = h("input", { value, placeholder: model.horizon, autocomplete: "off" });
  function t() {
    const text = input.value.trim();
    return text === "" ? model.horizon : /^\d*\.?\d+$/.test(text) ? Number(text) : text;
  }
  return { input, t, element: field("Deadline", input, `In ${model.time_unit}, or with a unit: 90m, 36h, 7d.`) };
}

export function form(onsubmit, attributes, ...children) {
  const submit = (event) => {
    event.preventDefault();
    onsubmit();
  };
  return h("form", { onsubmit: submit, ...attributes }, children);
}
