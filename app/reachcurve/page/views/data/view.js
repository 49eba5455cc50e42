// Data: what is stored, adding a file, and the demo.

import { addressOf, go } from "../../core/address.js";
import { call } from "../../core/api.js";
import { actions, card, h, named, note } from "../../core/dom.js";
import { counted, exact } from "../../core/words.js";
import { actionButton, csvButton } from "../../parts/buttons.js";
import { figures } from "../../parts/table.js";
import { uploadCard } from "./upload.js";

const DEMO = "demo";

export function dataView(context) {
  return [context.dataset ? stored(context) : welcome(), uploadCard(context)];
}

async function startDemo() {
  const query = { dataset: DEMO };
  await call("demo", { method: "POST", query });
  const job = await call("train", { method: "POST", query });
  go(addressOf("train", { ...query, job: job.id }));
}

function welcome() {
  return h(
    "section",
    { class: "card welcome" },
    h("h2", {}, "Which sources should you pick, and what will they bring?"),
    h(
      "p",
      {},
      "Give reachcurve your past campaigns: which sources each one used, and when its responses came. It learns how " +
        "many responses any set of sources brings by a deadline, and finds the best set for your budget.",
    ),
    actions(
      actionButton("Try the demo data", startDemo, { class: "primary" }),
      note("Simulated campaigns of a small shop."),
    ),
  );
}

function stored({ dataset, model, link }) {
  const { name } = dataset;
  async function remove() {
    if (!confirm(`Delete “${name}” with its ${counted(dataset.cascades, "cascade")} and all its models, for good?`))
      return;
    await call(`datasets/${encodeURIComponent(name)}`, { method: "DELETE" });
    go(addressOf("data"));
  }
  const upToDate = model?.data.revision === dataset.revision;
  return card(
    ["Data set “", named(name), "”"],
    figures(
      ["Cascades", exact(dataset.cascades), "past campaigns, posts or launches"],
      ["Responses", exact(dataset.events), `timed in ${dataset.time_unit}`],
      ["Sources", exact(dataset.sources), "channels, people or sites"],
    ),
    model && !upToDate && note(`The data has changed since version ${model.version} was trained.`),
    actions(
      h(
        "a",
        { class: "button primary", href: link(upToDate ? "plan" : "train") },
        upToDate ? "Make a plan" : "Train a model",
      ),
      csvButton("Download the data", name, "cascades", { query: { dataset: name } }),
      actionButton("Delete the data set", remove, { class: "danger" }),
    ),
  );
}
