// Lift tests, as the user enters them before training.

import { Mistake } from "../../core/api.js";
import { actions, button, folded, h, note, stack } from "../../core/dom.js";
import { dateField, field, numberField, readNumber, typedField } from "../../parts/fields.js";

const signedNumber = (text) => (/^[-−]/.test(text) ? -readNumber(text.slice(1)) : readNumber(text));

function textField(label, { value, placeholder }) {
  const input = h("input", { value, placeholder, autocomplete: "off" });
  return { input, read: () => input.value || undefined, element: field(label, input, { name: label }) };
}

function oneTest(dataset, before, onRemove) {
  const fields = {
    source: textField("Source", { value: before.source }),
    start: dateField("From", { name: "From", value: before.start?.slice(0, 10) }),
    end: dateField("Up to", { name: "Up to", value: before.end?.slice(0, 10), hint: "The first day after the test." }),
    lift: typedField(
      "Lift",
      {
        name: "Lift",
        value: before.lift,
        expects: "Give a number, such as 1200.",
        hint: "How much more came than without the source.",
      },
      signedNumber,
    ),
    standard_error: numberField("Standard error", { name: "Standard error", value: before.standard_error }),
    ...(dataset.cascades_with.region > 0 && {
      region: textField("Region", { value: before.region, placeholder: "All" }),
    }),
  };
  function read(name) {
    try {
      const value = fields[name].read();
      if (value === undefined && name !== "region") throw new Mistake(name, "Fill this in, or remove the test.");
      return value;
    } catch (mistake) {
      throw Object.assign(mistake, { control: fields[name].input });
    }
  }
  const controls = Object.values(fields).map(({ element }) => element);
  const remove = actions(button("Remove this test", onRemove, { class: "small" }));
  return {
    element: h("div", { class: "question answered", role: "group", "aria-label": "Lift test" }, controls, remove),
    read: () => Object.fromEntries(Object.keys(fields).map((name) => [name, read(name)])),
    focus: () => fields.source.input.focus(),
  };
}

/** `read` gives the tests as the API takes them, or undefined if there are none. */
export function liftTests(dataset, before = []) {
  const [tests, list] = [new Set(), stack()];
  function add(given) {
    const test = oneTest(dataset, given, () => {
      tests.delete(test);
      test.element.remove();
      more.focus();
    });
    tests.add(test);
    list.append(test.element);
    return test;
  }
  const more = button("Add a lift test", () => add({}).focus());
  before.forEach(add);
  const about =
    "If you switched a source off for a while and measured what that lost, the model learns from it what history cannot show.";
  const element = folded("Lift tests", note(about), list, actions(more));
  element.open = tests.size > 0;
  return { element, read: () => (tests.size ? [...tests].map((test) => test.read()) : undefined) };
}
