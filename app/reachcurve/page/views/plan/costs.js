// Costs, pasted or from a file. The server reads the table; the page keeps the numbers.

import { call } from "../../core/api.js";
import { actions, card, h, note } from "../../core/dom.js";
import { counted } from "../../core/words.js";
import { actionButton } from "../../parts/buttons.js";
import { field } from "../../parts/fields.js";
import { fileInput } from "../../parts/files.js";
import { sentence } from "../../parts/notices.js";
import { strongest } from "../../parts/picker.js";
import { OPTIONS, question } from "../../parts/questions.js";

const XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
const MOST_IN_ADDRESS = 8000; // characters; mail and chat programs cut longer links
const MOST_IN_TEMPLATE = 200;
const TOKEN = /^kept-\d+$/;

const tooLong = new Map(); // tables that do not fit in the address, by the token that stands for them there

// The server would trim or refuse these as plain cells; it takes any id as a JSON list of one.
const FRAGILE = /^[\s'[#]|\s$|\p{Cc}|\dE\+|^(grand |sub)?totals?:?$|^sum$/iu;

function cell(id) {
  const text = FRAGILE.test(id) ? JSON.stringify([id]) : id;
  return /[",;|]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export function costsField(context, onChange) {
  const given = context.params.get("costs") ?? "";
  let lost = !tooLong.has(given) && TOKEN.test(given);
  let token = lost || tooLong.has(given) ? given : null;
  let file = null;
  let cached = null;
  let settled = {};
  const area = h("textarea", {
    rows: 5,
    spellcheck: "false",
    wrap: "off",
    placeholder: "newsletter, 300\npodcast, 450",
    oninput: () => reset(null),
  });
  area.value = lost ? "" : (tooLong.get(given) ?? given);
  const status = note();
  const starter = actionButton("List the sources", template, { hidden: area.value !== "" });

  function reset(chosen) {
    [file, cached, token, lost, settled] = [chosen, null, null, false, {}];
    status.textContent = "";
    starter.hidden = area.value !== "";
  }

  function choose(chosen) {
    area.value = "";
    reset(chosen);
    onChange();
  }

  async function template() {
    const ids = await strongest(context, MOST_IN_TEMPLATE);
    area.value = `source,cost\n${ids.map((id) => `${cell(id)},\n`).join("")}`;
    reset(null);
    area.focus();
  }

  /** `{ costs, warnings }`, or null if none are given. */
  async function read(signal) {
    if (lost) throw new Error("The costs of this plan were too many to fit in its link. Paste or upload them again.");
    if (!file && !area.value.trim()) return null;
    if (!cached) {
      const [body, type] = [file ?? area.value, /\.xls[xm]$/i.test(file?.name) ? XLSX : "text/csv"];
      const answer = await call("costs", { query: settled, body, headers: { "Content-Type": type }, signal });
      if (body !== (file ?? area.value)) return answer; // the user has typed on
      if (file || Object.keys(settled).length) area.value = asText(answer.costs); // what a link can carry
      [file, cached, starter.hidden] = [null, answer, true];
    }
    const long = area.value.length > MOST_IN_ADDRESS ? " They are too many for a link to carry." : "";
    status.textContent = `${counted(Object.keys(cached.costs).length, "cost")} read; the model knows ${counted(context.model.data.sources, "source")}.${long}`;
    return cached;
  }

  /** The question that settles a refusal of `read`. */
  function ask(error) {
    const { parameter, choices, detail } = error.body ?? {};
    if (!(parameter in OPTIONS)) throw error;
    function settle(name, value) {
      settled[name] = value;
      onChange();
    }
    return card("About the costs", question(parameter, choices, sentence(detail), settle));
  }

  function forAddress() {
    if (!lost && area.value.length <= MOST_IN_ADDRESS) return area.value;
    if (!token) tooLong.set((token = `kept-${Date.now()}`), area.value);
    return token;
  }

  const extras = actions(fileInput("Upload costs", choose), starter);
  return {
    read,
    ask,
    forAddress,
    element: field("Costs", area, "Paste two columns from a spreadsheet: source and cost.", [area, status, extras]),
  };
}

// A fourth decimal leaves no doubt that 1.250 is not a thousand and more.
const price = (cost) => (/^\d{1,3}\.\d{3}$/.test(cost) ? `${cost}0` : cost);
const asText = (costs) =>
  ["source,cost", ...Object.entries(costs).map(([id, cost]) => `${cell(id)},${price(cost)}`)].join("\n");
