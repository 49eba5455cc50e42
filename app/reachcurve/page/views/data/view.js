// Data: what is stored, adding a file, and the demo.

import { addressOf, go } from "../../core/address.js";
import { call, saveCsv } from "../../core/api.js";
import { actions, card, h, linkButton, named, note } from "../../core/dom.js";
import { actionButton } from "../../parts/buttons.js";
import { figures } from "../../parts/table.js";
import { counted, exact } from "../../wording/numbers.js";
import { attributesCard } from "./attributes.js";
import { uploadCard } from "./upload.js";

const DEMO = "demo";

export function dataView(context) {
  return context.dataset
    ? [stored(context), uploadCard(context), attributesCard(context)]
    : [welcome(), uploadCard(context)];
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

function stored(context) {
  const { dataset, model } = context;
  const { name } = dataset;
  async function remove() {
    if (!confirm(`Delete “${name}” with its ${counted(dataset.cascades, "campaign")} and all its models, for good?`))
      return;
    await call("datasets", { method: "DELETE", query: { dataset: name } });
    go(addressOf("data"));
  }
  const upToDate = model?.data.revision === dataset.revision;
  return card(
    ["Data set “", named(name), "”"],
    figures(
      ["Campaigns", exact(dataset.cascades), "mailings, posts or launches"],
      ["Responses", exact(dataset.events), `timed in ${dataset.time_unit}`],
      ["Sources", exact(dataset.sources), "channels, people or sites"],
    ),
    model && !upToDate && note(`The data has changed since version ${model.version} was trained.`),
    actions(
      upToDate && model.verdict !== "unusable"
        ? linkButton("Make a plan", context.link("plan"), "primary")
        : linkButton("Train a model", context.link("train", {}), "primary"),
      actionButton("Download the data", () => saveCsv(name, "cascades", { query: { dataset: name } })),
      actionButton("Delete the data set", remove, { class: "danger" }),
    ),
  );
}
