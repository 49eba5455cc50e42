// What frames every view: the steps, the data set, and the version that answers.

import { addressOf, go } from "../core/address.js";
import { apiKey } from "../core/api.js";
import { button, fill, h, refill } from "../core/dom.js";
import { field, select } from "../parts/fields.js";
import { verdictTag } from "../parts/verdict.js";
import { verdictOf } from "../wording/verdicts.js";
import { steps } from "./path.js";

const nav = document.getElementById("steps");
const scope = document.getElementById("scope");

/** The views of the present step. They stand above the view. */
export const tabs = h("nav", { class: "tabs", "aria-label": "Views" });

/** A link takes its address anew when clicked, as a view's question changes with every edit. */
function viewLink(context, view, current, ...content) {
  const onclick = ({ currentTarget }) => (currentTarget.href = context.link(view.name));
  return h("a", { href: context.link(view.name), onclick, "aria-current": current && "page" }, content);
}

export function drawHeader(context) {
  const stepLink = ([step, [first]]) => viewLink(context, first, step === context.view?.step, step);
  fill(nav, [...steps(context)].map(stepLink));
  const views = steps(context).get(context.view?.step) ?? [];
  fill(tabs, views.length > 1 && views.map((view) => viewLink(context, view, view === context.view, view.title)));
  refill(
    scope,
    context.datasets.length > 0 && datasetField(context),
    context.model && (context.view?.ofOneVersion ? versionField(context) : versionInUse(context)),
    apiKey.get() && button("Key", () => go(addressOf("key", { then: location.hash })), { class: "small" }),
  );
}

function datasetField({ datasets, dataset, view }) {
  const choices = [...(dataset ? [] : [["", "Choose"]]), ...datasets.map(({ name }) => [name, name])];
  const onchange = ({ target }) => go(addressOf(view?.name ?? "", { dataset: target.value }));
  return field("Data set", select(choices, dataset?.name, { id: "dataset", onchange }));
}

function versionField(context) {
  const { models, model } = context;
  const choices = models.map(({ id, version, promoted }) => [id, `${version} (${promoted ? "in use" : "not in use"})`]);
  const onchange = ({ target }) =>
    go(context.linkWith(models[target.selectedIndex], context.view.name, context.question));
  return [field("Version", select(choices, model.id, { id: "version", onchange })), verdictTag(model)];
}

function versionInUse({ inUse }) {
  if (!inUse) return h("span", {}, "No version in use");
  return [h("span", {}, `Version ${inUse.version} in use`), verdictTag(inUse)];
}

/** Whatever should make a reader doubt the version that answers. */
export function versionBanner(context) {
  const { view, model, inUse, params, dataset } = context;
  if (!view.ofOneVersion) return null;
  const name = `Version ${model.version}`;
  const link = (text, href) => h("a", { href }, text);
  const back = () => go(context.linkWith(inUse, view.name, context.question));
  const { caution } = verdictOf(model);
  const remarks = [
    !model.promoted && [
      `${name} answers here, but it is not the one in use. `,
      inUse && button(`Switch to version ${inUse.version}`, back, { class: "small" }),
    ],
    params.has("model") &&
      "This link names its version by number only. If the data set was made anew since, these are other numbers.",
    caution && view.name !== "report" && [`${name} ${caution} `, link("See why", context.linkWith(model, "report"))],
    // Tracking is about what has come since, so there new data is no cause for doubt.
    model.data.revision !== dataset.revision &&
      view.step !== "Track" && [
        `The data has changed since version ${model.version} was trained. `,
        link("Train again", context.link("train")),
      ],
  ].filter(Boolean);
  const items = remarks.map((remark) => h("li", {}, remark));
  return items.length > 0 && h("ul", { class: "warnings", "aria-label": "About this version" }, items);
}
