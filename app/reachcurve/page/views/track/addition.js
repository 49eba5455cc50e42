// Adding new responses to a stored campaign.

import { go } from "../../core/address.js";
import { Mistake, call } from "../../core/api.js";
import { actions, h, named, note } from "../../core/dom.js";
import { readDuration } from "../../core/durations.js";
import { actionButton } from "../../parts/buttons.js";
import { durationField, form, linesField, numberField } from "../../parts/fields.js";
import { duration } from "../../wording/numbers.js";

export const cascadePath = (id) => `cascades/${encodeURIComponent(id)}`;

export function additionCard({ dataset, signal }, campaign) {
  const unit = dataset.time_unit;
  const has = (name) => (campaign.events.length ? campaign[name] !== null : dataset.cascades_with[name] > 0);
  const watched = campaign.window ?? 0;
  const age = durationField("Has now run for", unit, { name: "window" });
  const responses = (has("counts") ? periodFields : eventFields)(has("values"), watched, unit);
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-"); // so that a second try adds nothing twice

  async function add() {
    const window = age.read();
    if (!(window > watched)) throw new Mistake("window", `Give a time later than ${duration(watched, unit)}.`);
    await call(`${cascadePath(campaign.id)}/events`, {
      query: { dataset: dataset.name },
      headers: { "Idempotency-Key": key },
      json: { window, ...responses.read(window) },
    });
    if (!signal.aborted) go(location.hash);
  }
  return form(
    () => {}, // Enter clicks the button
    { class: "card" },
    h("h2", {}, "Add new responses to “", named(campaign.id), "”"),
    note(
      watched > 0 && `It is stored up to ${duration(watched, unit)}. `,
      "Give only what came since. The forecast follows at once, with no new training.",
    ),
    h("div", { class: "grid" }, age.element, responses.elements),
    actions(actionButton("Add to the campaign", add, { type: "submit" })),
  );
}

function periodFields(valued) {
  const count = numberField("New responses", { name: "counts" });
  const value = valued && numberField("Their revenue", { name: "values" });
  function required(control, name) {
    if (control.text() === "") throw new Mistake(name, "Give a number. Write 0 if nothing came.");
    return [control.read()];
  }
  return {
    elements: [count.element, value.element],
    read: (window) => ({
      events: [window],
      counts: required(count, "counts"),
      values: value ? required(value, "values") : undefined,
    }),
  };
}

function eventFields(valued, watched, unit) {
  const times = linesField("When each new response came", {
    name: "events",
    hint: `One a line, in ${unit} since the start.`,
    expects: `Give one time a line: a number of ${unit}, or one with its unit, such as 36h.`,
    parse: (text) => readDuration(text, unit),
  });
  const worth = valued && linesField("The revenue of each", { name: "values", hint: "In the same order." });
  function read(window) {
    const [events, values] = [times.read(), worth ? worth.read() : undefined];
    if (events.some((time) => time < watched || time > window)) {
      throw new Mistake("events", `Each must be from ${duration(watched, unit)} to ${duration(window, unit)}.`);
    }
    if (values && values.length !== events.length) throw new Mistake("values", "Give a line for each response.");
    return { events, values };
  }
  return { elements: [times.element, worth.element], read };
}
