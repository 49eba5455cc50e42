// Data: what is stored, adding a file, and the demo.

import { addressOf, go } from "../../core/address.js";
import { call, saveCsv } from "../../core/api.js";
import { actions, card, h, linkButton, named, note } from "../../core/dom.js";
import { actionButton } from "../../parts/buttons.js";
import { figures } from "../../parts/table.js";
import { planViewOf } from "../../wording/measure.js";
import { counted, exact, total } from "../../wording/numbers.js";
import { attributesCard } from "./attributes.js";
import { removalCard } from "./removal.js";
import { uploadCard } from "./upload.js";

const DEMOS = [
  { label: "Try the demo with spend", dataset: "demo with spend", kind: "spend", measure: "value" },
  { label: "Try the demo without spend", dataset: "demo", kind: "responders", measure: "responses" },
];

export function dataView(context) {
  return context.dataset
    ? [stored(context), uploadCard(context), attributesCard(context), demoCard(context), removalCard(context)]
    : [welcome(context), uploadCard(context)];
}

function demoButton({ signal }, { label, dataset, kind, measure }, attributes) {
  async function start() {
    await call("demo", { method: "POST", query: { dataset, kind } });
    const job = await call("train", { query: { dataset }, json: { measure } });
    if (!signal.aborted) go(addressOf("train", { dataset, job: job.id }));
  }
  return actionButton(label, start, attributes);
}

function demoCard(context) {
  const absent = DEMOS.filter((demo) => !context.datasets.some(({ name }) => name === demo.dataset));
  const about = note("Simulated campaigns of a small shop. Each demo goes into a data set of its own.");
  return absent.length > 0 && card("Demos", about, actions(absent.map((demo) => demoButton(context, demo))));
}

function welcome(context) {
  return h(
    "section",
    { class: "card welcome" },
    h("h2", {}, "Which sources should you pick, and what will they bring?"),
    h(
      "p",
      {},
      "Give reachcurve your past campaigns: which sources each one used, and when its responses came. It learns how " +
        "many responses any set of sources brings by a deadline, finds the best use of your budget, and tracks a campaign as it runs.",
    ),
    actions(
      demoButton(context, DEMOS[0], { class: "primary" }),
      demoButton(context, DEMOS[1]),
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
    if (!context.signal.aborted) go(addressOf("data"));
  }
  const upToDate = model?.data.revision === dataset.revision;
  return card(
    ["Data set “", named(name), "”"],
    figures(
      ["Campaigns", exact(dataset.cascades), "mailings, posts or launches"],
      ["Responses", total(dataset.events), `timed in ${dataset.time_unit}`],
      ["Sources", exact(dataset.sources), "channels, people or sites"],
    ),
    model && !upToDate && note(`The data has changed since version ${model.version} was trained.`),
    actions(
      upToDate && model.verdict !== "unusable"
        ? linkButton("Make a plan", context.link(planViewOf(model)), "primary")
        : linkButton("Train a model", context.link("train", {}), "primary"),
      actionButton("Download the data", () => saveCsv(name, "cascades", { query: { dataset: name } })),
      actionButton("Delete the data set", remove, { class: "danger" }),
    ),
  );
}
