// The bar at the top: the views, the data set and the version.

import { addressOf, go, here, valuesOf } from "./core/address.js";
import { apiKey } from "./core/api.js";
import { fill, h } from "./core/dom.js";
import { field, select } from "./parts/fields.js";

const nav = document.querySelector("nav");
const scope = document.getElementById("scope");

export function drawLinks(views, context) {
  if (!nav.children.length)
    fill(
      nav,
      views.map(({ title }) => h("a", {}, title)),
    );
  views.forEach((view, index) => {
    nav.children[index].href = context.link(view.name);
    nav.children[index].ariaCurrent = view === context.view ? "page" : null;
  });
}

/** Returns whether the focus is on one of its lists, where the arrow keys must keep working. */
export function drawHeader(views, context) {
  drawLinks(views, context);
  const focused = scope.querySelector("select:focus")?.id;
  fill(
    scope,
    context.datasets.length > 0 && datasetField(context),
    context.view?.ofOneVersion && context.models.length > 0 && versionField(context),
    apiKey.get() && h("a", { href: "#/key" }, "API key"),
  );
  document.getElementById(focused)?.focus();
  return scope.contains(document.activeElement);
}

function datasetField({ datasets, dataset }) {
  const choices = [...(dataset ? [] : [["", "Choose"]]), ...datasets.map(({ name }) => [name, name])];
  const onchange = ({ target }) => go(addressOf(here().view, { dataset: target.value }));
  return field("Data set", select(choices, dataset?.name, { id: "dataset", onchange }));
}

function versionField({ models, model }) {
  const choices = models.map(({ version, promoted }) => [version, `${version}${promoted ? " (in use)" : ""}`]);
  function onchange({ target }) {
    const { view, params } = here();
    const promoted = models.some(({ version, promoted }) => promoted && String(version) === target.value);
    go(addressOf(view, { ...valuesOf(params), model: promoted ? null : target.value }));
  }
  return field(
    "Version",
    select([...(model ? [] : [["", "Choose"]]), ...choices], model?.version, { id: "version", onchange }),
  );
}
