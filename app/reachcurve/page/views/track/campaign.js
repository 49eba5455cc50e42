// Campaign: how one campaign, stored or typed in, is doing and will turn out. This is the question.

import { Mistake, call } from "../../core/api.js";
import { h, note, stack } from "../../core/dom.js";
import { askingView, waitingFor } from "../../parts/asking.js";
import { deadlineField, durationField, field, linesField, numberField, segments, select } from "../../parts/fields.js";
import { runPicker } from "../../parts/terms.js";
import { fullLength, measureOf } from "../../wording/measure.js";
import { capital, duration } from "../../wording/numbers.js";
import { additionCard, cascadePath } from "./addition.js";
import { forecast } from "./forecast.js";

const MOST_LISTED = 500;
const SHORTEST_WHOLE = 0.9; // of the usual period, so that February is not taken to be running
const MODES = [
  ["stored", "A stored one"],
  ["typed", "Type it in"],
];

export async function campaignView(context) {
  const { params, model } = context;
  const [stored, typed] = [await storedCampaign(context), typedCampaign(context)];
  const ways = { stored, typed };
  const usual = stored.given() ? "stored" : "typed";
  const by = segments("Which campaign?", MODES, Object.hasOwn(ways, params.get("by")) ? params.get("by") : usual);
  const deadline = deadlineField(context, fullLength(model));
  const target = numberField("Target", {
    name: "target",
    value: params.get("target"),
    hint: `Optional. The ${measureOf(model)} in all that you hope for by the deadline.`,
  });

  async function ask(signal) {
    const { campaign, lacking, below } = await ways[by.value()].read(signal);
    // One that has run longer is shown as it stands now, unless a deadline is typed.
    const t = deadline.text() ? deadline.read() : Math.max(fullLength(model), campaign?.window ?? 0);
    const answer = lacking ? waitingFor(lacking) : await forecast(context, campaign, t, target.read(), signal);
    return { ...answer, draw: () => [answer.draw(), below] };
  }

  /** Until a campaign is given, the way is left open, so that the next visit finds one that was stored meanwhile. */
  function state() {
    const way = ways[by.value()];
    return { by: way.given() ? by.value() : null, ...way.state(), t: deadline.text(), target: target.text() };
  }

  const showMode = () => MODES.forEach(([mode]) => (ways[mode].element.hidden = mode !== by.value()));
  by.element.addEventListener("input", showMode);
  showMode();
  return askingView(context, {
    controls: [by, stored, typed, deadline, target].map(({ element }) => element),
    state,
    ask,
    downloadLabel: "Download the forecast",
  });
}

/** Those that were watched for less than the full length are listed, the latest first. Any other is found by its name. */
async function storedCampaign(context) {
  const { dataset, model, params } = context;
  const query = { dataset: dataset.name };
  const page = await call("cascades", {
    query: {
      ...query,
      window_below: fullLength(model) * (model.fitted.timeline ? SHORTEST_WHOLE : 1),
      limit: MOST_LISTED,
    },
    signal: context.signal,
  });
  const running = page.cascades.filter(({ sources }) => sources.length).reverse();
  running.sort((a, b) => (b.start ?? "").localeCompare(a.start ?? ""));
  const first = params.get("campaign") ?? running[0]?.id ?? "";
  const listed = running.some(({ id }) => id === first);
  const choices = running.map(({ id, window }) => [id, `${id} (${duration(window, dataset.time_unit)} in)`]);
  const list = select([...choices, ["", "Another, by its name"]], listed ? first : "", {
    oninput: () => (byName.hidden = list.value !== ""),
  });
  const name = h("input", { value: listed ? "" : first, autocomplete: "off", spellcheck: "false" });
  const byName = field("Name of the campaign", name, { name: "campaign" });
  byName.hidden = listed;
  const chosen = () => list.value || name.value;
  const additions = new Map(); // kept, so that what is typed there outlives a new forecast

  async function read(signal) {
    const id = chosen();
    if (!id) return { lacking: "Give the name of a stored campaign." };
    const campaign = await call(cascadePath(id), { query, signal }).catch((error) => {
      throw error.status === 404 ? new Mistake("campaign", "No stored campaign has this name.") : error;
    });
    if (!additions.has(id)) additions.set(id, additionCard(context, campaign));
    const undated = campaign.window === null && campaign.events.length > 0;
    const lacking = undated && "It is not known how long this campaign was watched. Say so below.";
    return { campaign, lacking, below: additions.get(id) };
  }

  const hint = page.next_cursor ? "There are more than these." : undefined;
  return {
    element: stack(running.length ? field("Campaign", list, { hint }) : note("None is seen to be running."), byName),
    given: () => chosen() !== "",
    state: () => ({ campaign: chosen() }),
    read,
  };
}

function typedCampaign(context) {
  const { params, model } = context;
  const run = runPicker(context, { label: "Its sources", name: "sources", initial: params.getAll("source") });
  const age = durationField("Has run for", model.time_unit, {
    name: "window",
    value: params.get("window"),
    placeholder: "Not begun",
  });
  const soFar = linesField(`${capital(measureOf(model))} so far`, {
    name: "counts",
    value: params.get("so_far"),
    hint: "One total. Or a line for each day or other equal period, with what came in it.",
  });

  async function read() {
    const [campaign, window, numbers] = [await run.read(), age.read(), soFar.read()];
    if (!campaign.sources.length) return { lacking: "Pick the sources of the campaign." };
    if (!window && !numbers.length) return { campaign };
    if (!window) return { lacking: "Say how long it has run." };
    if (!numbers.length) return { lacking: "Say what has come so far. Write 0 if nothing has." };
    const events = numbers.map((_, index) => window * ((index + 1) / numbers.length));
    // Counts mark the events as ends of periods. A forecast of revenue does not look at their size.
    const come = model.measure === "value" ? { counts: numbers.map(Math.sign), values: numbers } : { counts: numbers };
    return { campaign: { ...campaign, window, events, ...come } };
  }
  return {
    element: stack(run.element, age.element, soFar.element),
    given: () => run.chosen().length > 0,
    state: () => ({ source: run.chosen(), ...run.terms(), window: age.text(), so_far: soFar.text() }),
    read,
  };
}
