// Shows the view that the address names.

import { arrive, hasMoved } from "./core/address.js";
import { clickDone } from "./core/clicks.js";
import { actions, button, card, fill, h, linkButton, named, stack } from "./core/dom.js";
import { turns } from "./core/latest.js";
import { failure, takeNews } from "./parts/notices.js";
import { Context, Gone } from "./shell/context.js";
import { drawHeader, tabs, versionBanner } from "./shell/header.js";
import { keyView } from "./shell/key.js";
import { viewNamed } from "./shell/path.js";
import { planViewOf } from "./wording/measure.js";

const main = document.querySelector("main");
const nextTurn = turns();
const LOOK_MILLISECONDS = 10_000;

function missingStep(context) {
  const step = (title, text, view, label) =>
    card(title, h("p", {}, text), actions(linkButton(label, context.link(view), "primary")));
  const { needs } = context.view;
  if (needs && !context.dataset) {
    return step("There is no data yet", "Start with a file, or with the demo.", "data", "Add data");
  }
  if (needs === "model" && !context.model) {
    const text = ["Train one on ", named(context.dataset.name), " first."];
    return step("There is no model yet", text, "train", "Go to training");
  }
  return null;
}

function deadEnd(error, context) {
  if (error.status === 401) return keyView(location.hash, error);
  const start = linkButton("Go to the data", context.link("data"));
  if (!(error instanceof Gone)) {
    return card("This view cannot be shown", failure(error), actions(button("Try again", show), start));
  }
  const again = context.model && context.link(context.view.name, context.question);
  const onward = again && linkButton(`Open it with version ${context.model.version}`, again, "primary");
  return card(error.title, failure(error), actions(onward, start));
}

async function contentOf(name, context) {
  await context.load();
  if (name === "key") return keyView(context.params.get("then") ?? "#/");
  if (!context.view) {
    context.view = viewNamed(context.model ? planViewOf(context.model) : "data");
    context.remember(context.question);
  }
  const missing = missingStep(context);
  if (missing) return missing;
  const banner = stack(versionBanner(context));
  if (context.dataset) followVersions(context, banner);
  return [tabs, takeNews(), banner, await context.view.draw(context)];
}

/** A colleague, or retraining, may put another version in use while the page is open. */
function followVersions(context, banner) {
  async function look() {
    if (document.hidden || !(await context.noticeNewVersion().catch(() => false))) return;
    await clickDone();
    if (context.signal.aborted) return;
    if (context.view.name === "versions") return show();
    drawHeader(context);
    fill(banner, versionBanner(context));
  }
  if (context.signal.aborted) return;
  const timer = setInterval(look, LOOK_MILLISECONDS);
  context.signal.addEventListener("abort", () => clearInterval(timer));
  addEventListener("focus", look, { signal: context.signal });
}

async function show(event) {
  const { view: name, params } = arrive();
  const context = new Context(viewNamed(name), params, nextTurn(), drawHeader);
  main.setAttribute("aria-busy", "true");
  main.inert = true;
  const content = await contentOf(name, context).catch((error) => deadEnd(error, context));
  await clickDone();
  if (context.signal.aborted || hasMoved()) return;
  const title = context.view?.title ?? "Start";
  document.title = `${title} · reachcurve`;
  drawHeader(context);
  fill(main, h("h1", { class: "unseen" }, title), content);
  main.removeAttribute("aria-busy");
  main.inert = false;
  if (event && !document.activeElement.matches("header select")) main.focus({ preventScroll: true });
  if (event) scrollTo(0, 0);
  main.querySelector("[autofocus]")?.focus();
}

addEventListener("hashchange", show);
show();
