// Shows the view that the address names.

import { addressOf, here, valuesOf } from "./core/address.js";
import { call, callAll } from "./core/api.js";
import { actions, button, card, fill, h, named } from "./core/dom.js";
import { turns } from "./core/latest.js";
import { failure } from "./parts/notices.js";
import { drawHeader, drawLinks } from "./header.js";
import { curvesView } from "./views/curves.js";
import { dataView } from "./views/data/view.js";
import { keyView } from "./views/key.js";
import { planView } from "./views/plan/view.js";
import { trainView } from "./views/train.js";
import { versionsView } from "./views/versions.js";

const VIEWS = [
  { name: "data", title: "Data", draw: dataView },
  { name: "train", title: "Train", draw: trainView, needs: "dataset" },
  { name: "curves", title: "Curves", draw: curvesView, needs: "model", ofOneVersion: true },
  { name: "plan", title: "Plan", draw: planView, needs: "model", ofOneVersion: true },
  { name: "versions", title: "Versions", draw: versionsView, needs: "model" },
];

const main = document.querySelector("main");
const nextTurn = turns();
const lastStates = new Map(); // so that going to another view and back loses nothing

/** Fill in the data set and the version that the address names, or the natural ones. */
async function locate(context) {
  const { params, signal } = context;
  ({ datasets: context.datasets } = await call("datasets", { signal }));
  const name = params.get("dataset");
  context.dataset = context.datasets.find((dataset) => dataset.name === (name ?? "default"));
  if (name === null) context.dataset ??= context.datasets[0];
  else if (!context.dataset) throw new Error(`This server has no data set “${name}”.`);
  if (!context.dataset) return;

  const dataset = context.dataset.name;
  context.kept = { dataset };
  context.models = await callAll("models", { query: { dataset }, signal });
  const version = params.get("model");
  context.model = context.models.find((model) => (version ? String(model.version) === version : model.promoted));
  if (!version) context.model ??= context.models[0];
  else if (!context.model) throw new Error(`The data set “${dataset}” has no version ${version}.`);
  context.kept.model = version;
  context.scope = { dataset, model: context.model?.version }; // every question names it, so one view never mixes two
}

function newContext(params, signal) {
  const context = { params, signal, datasets: [], models: [], kept: {} };
  const stateKey = (view) => JSON.stringify([view, context.kept.dataset]);
  context.link = (view, values = lastStates.get(stateKey(view))) => addressOf(view, { ...context.kept, ...values });
  context.remember = (values) => {
    if (signal.aborted) return;
    lastStates.set(stateKey(context.view.name), values);
    history.replaceState(null, "", context.link(context.view.name));
    drawLinks(VIEWS, context);
  };
  context.refresh = async () => {
    await locate(context);
    drawHeader(VIEWS, context);
  };
  return context;
}

function missingStep(context) {
  const step = (title, text, view, label) =>
    card(title, h("p", {}, text), actions(h("a", { class: "button primary", href: context.link(view) }, label)));
  const { needs } = context.view;
  if (needs && !context.dataset)
    return step("There is no data yet", "Start with a file, or with the demo.", "data", "Add data");
  if (needs === "model" && !context.model) {
    return step(
      "There is no model yet",
      ["Train one on ", named(context.dataset.name), " first."],
      "train",
      "Go to training",
    );
  }
  return null;
}

function deadEnd(error, context) {
  if (error.status === 401) return keyView(error);
  const start = h("a", { class: "button", href: context.link("data") }, "Go to the data");
  return card("This view cannot be shown", failure(error), actions(button("Try again", show), start));
}

async function show(event) {
  const { view: name, params } = here();
  const context = newContext(params, nextTurn());
  context.view = VIEWS.find((view) => view.name === name);
  main.setAttribute("aria-busy", "true");
  main.inert = true;
  let content;
  try {
    await locate(context);
    if (name === "key") content = keyView();
    else if (!context.view) {
      context.view = VIEWS.find((view) => view.name === (context.model ? "plan" : "data"));
      history.replaceState(null, "", context.link(context.view.name, valuesOf(params)));
    }
    content ??= missingStep(context) ?? (await context.view.draw(context));
  } catch (error) {
    content = deadEnd(error, context);
  }
  if (context.signal.aborted) return;
  const title = context.view?.title ?? "Start";
  document.title = `${title} · reachcurve`;
  const stayed = drawHeader(VIEWS, context);
  fill(main, h("h1", { class: "unseen" }, title), content);
  main.removeAttribute("aria-busy");
  main.inert = false;
  if (event && !stayed) main.focus({ preventScroll: true });
  if (event) scrollTo(0, 0);
  main.querySelector("[autofocus]")?.focus();
}

addEventListener("hashchange", show);
show();
