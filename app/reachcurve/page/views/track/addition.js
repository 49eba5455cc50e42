// Adding new responses to a stored campaign.

import { Mistake, call } from "../../core/api.js";
import { actions, h, named, note } from "../../core/dom.js";
import { readDuration, timeSince } from "../../core/durations.js";
import { actionButton } from "../../parts/buttons.js";
import { form, linesField, numberField, typedField } from "../../parts/fields.js";
import { done } from "../../parts/notices.js";
import { counted, duration } from "../../wording/numbers.js";

/** A browser takes a last step of `.` or `..` for a folder, however it is escaped, unless the slash is escaped too. */
export const cascadePath = (id) => `cascades${/^\.\.?$/.test(id) ? "%2F" : "/"}${encodeURIComponent(id)}`;

export function additionCard({ dataset, model, signal }, campaign) {
  const [unit, { start }] = [dataset.time_unit, campaign];
  const has = (name) => (campaign.events.length ? campaign[name] !== null : dataset.cascades_with[name] > 0);
  const watched = campaign.window ?? 0;
  const timeOf = (text, options) => timeSince(start, text, unit, options) ?? readDuration(text, unit);
  const ways = `a number of ${unit}, a time with its unit such as 36h${start ? ", or a date such as 2025-06-30" : ""}`;
  const hint = start ? `In ${unit}, or with a unit, or the last day as 2025-06-30.` : `In ${unit}, or with a unit.`;
  const age = typedField("Has now run for", { name: "window", hint, expects: `Give ${ways}.` }, (text) =>
    timeOf(text, { wholeDay: true }),
  );
  const responses = has("counts")
    ? periodFields(has("values"), Object.keys(campaign.period_amounts ?? {}))
    : eventFields(has("values"), watched, unit, { ways, parse: timeOf });
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-"); // so that a second try adds nothing twice

  /** A slip, such as 111 for 11, would stay in the data and stretch the next version's horizon. */
  function isMeant(window) {
    if (window - watched <= Math.max(watched, model.horizon)) return true;
    const since = watched > 0 ? `It is stored up to ${duration(watched, unit)}, and the` : "The";
    return confirm(
      `Has it really run for ${duration(window, unit)}? ${since} model looks ${duration(model.horizon, unit)} ahead. ` +
        "An addition cannot be taken back.",
    );
  }

  async function add() {
    const window = age.read();
    if (!(window > watched)) throw new Mistake("window", `Give a time later than ${duration(watched, unit)}.`);
    const json = { window, after: campaign.window ?? campaign.events.at(-1) ?? 0, ...responses.read(window) };
    if (!isMeant(window)) return;
    const result = await call(`${cascadePath(campaign.id)}/events`, {
      query: { dataset: dataset.name },
      headers: { "Idempotency-Key": key },
      json,
    });
    const stored = `”, which is now stored up to ${duration(window, unit)}.`;
    if (!signal.aborted) done([`Added ${counted(result.added, "response")} to “`, named(campaign.id), stored]);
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

/** `spenders` are the sources whose spend is kept for each period. */
function periodFields(valued, spenders) {
  const count = numberField("New responses", { name: "counts" });
  const value = valued && numberField("Their revenue", { name: "values" });
  const spend = spenders.map((source, at) => numberField(["New spend on ", named(source)], { name: `spend${at}` }));
  function required(control, name) {
    if (control.text() === "") throw new Mistake(name, "Give a number. Write 0 if there was none.");
    return [control.read()];
  }
  return {
    elements: [count, value, ...spend].map(({ element }) => element),
    read: (window) => ({
      events: [window],
      counts: required(count, "counts"),
      values: value ? required(value, "values") : undefined,
      period_amounts: Object.fromEntries(spenders.map((source, at) => [source, required(spend[at], `spend${at}`)])),
    }),
  };
}

function eventFields(valued, watched, unit, { ways, parse }) {
  const times = linesField("When each new response came", {
    name: "events",
    hint: `One a line, since the start: ${ways}.`,
    expects: `Give one time a line: ${ways}.`,
    parse,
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
