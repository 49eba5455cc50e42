// Costs, pasted or from a file. The server reads the table; the page keeps the numbers.

import { call } from "../../core/api.js";
import { actions, button, card, h, note } from "../../core/dom.js";
import { counted } from "../../core/words.js";
import { actionButton } from "../../parts/buttons.js";
import { field } from "../../parts/fields.js";
import { fileInput } from "../../parts/files.js";
import { sentence } from "../../parts/notices.js";
import { strongest } from "../../parts/picker.js";
import { OPTIONS, question } from "../../parts/questions.js";
import { costText } from "./cost-text.js";

const XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
const MOST_IN_ADDRESS = 8000; // characters; mail and chat programs cut longer links
const MOST_IN_BOX = 50_000; // characters; a browser stalls on a text box of many thousand lines
const MOST_IN_TEMPLATE = 200;
const TOKEN = /^kept-\d+$/;

const tooLong = new Map(); // tables that do not fit in the address, by the token that stands for them there

export function costsField(context, onChange) {
  const given = context.params.get("costs") ?? "";
  // It has a `text` or a `file`, or neither if a link could not carry it. `answer` is what the server read.
  let table = TOKEN.test(given) ? (tooLong.get(given) ?? { token: given }) : { text: given };

  const area = h("textarea", {
    rows: 5,
    spellcheck: "false",
    wrap: "off",
    placeholder: "newsletter, 300\npodcast, 450",
    oninput() {
      table = { text: area.value };
      drawStatus();
    },
    onpaste(event) {
      const text = event.clipboardData.getData("text");
      if (text.length <= MOST_IN_BOX) return;
      event.preventDefault();
      replace({ text });
    },
  });
  const status = note();
  const starter = actionButton("List the sources", async () => {
    const ids = await strongest(context, MOST_IN_TEMPLATE);
    table = { text: costText(ids.map((id) => [id, ""])) };
    draw();
    area.focus();
  });
  const clear = button("Clear", () => {
    replace({ text: "" });
    area.focus();
  });

  function drawStatus() {
    const { text, file, answer } = table;
    clear.hidden = text === "";
    starter.hidden = !clear.hidden;
    const known = `the model knows ${counted(context.model.data.sources, "source")}`;
    const long = text?.length > MOST_IN_ADDRESS ? " They are too many for a link to carry." : "";
    status.textContent = answer
      ? `${counted(Object.keys(answer.costs).length, "cost")} read; ${known}.${long}`
      : (file?.name ?? "");
  }

  function draw() {
    area.hidden = table.text?.length > MOST_IN_BOX;
    area.value = area.hidden ? "" : (table.text ?? "");
    drawStatus();
  }

  function replace(next) {
    table = next;
    draw();
    onChange();
  }

  /** `{ costs, warnings }`, or null if none are given. */
  async function read(signal) {
    const mine = table;
    const body = mine.file ?? mine.text?.trim();
    if (body === undefined) {
      throw new Error("The costs of this plan were too many to fit in its link. Paste or upload them again.");
    }
    if (!body) return null;
    if (!mine.answer) {
      const headers = { "Content-Type": /\.xls[xm]$/i.test(mine.file?.name) ? XLSX : "text/csv" };
      mine.answer = await call("costs", { query: mine.settled, body: mine.file ?? mine.text, headers, signal });
      if (mine.file || mine.settled) {
        mine.text = costText(Object.entries(mine.answer.costs)); // which a link can carry
        if (mine === table) draw();
      }
    }
    drawStatus();
    return mine.answer;
  }

  /** The question that settles a refusal of `read`. */
  function ask(error) {
    const { parameter, choices, detail } = error.body ?? {};
    if (!(parameter in OPTIONS)) throw error;
    const settle = (name, value) => replace({ ...table, settled: { ...table.settled, [name]: value } });
    return card("About the costs", question(parameter, choices, sentence(detail), settle));
  }

  function forAddress() {
    if (table.text?.length > MOST_IN_ADDRESS) tooLong.set((table.token ??= `kept-${Date.now()}`), table);
    return table.token ?? table.text;
  }

  draw();
  const extras = actions(
    fileInput("Upload costs", (file) => replace({ file })),
    starter,
    clear,
  );
  const hint = "Paste two columns from a spreadsheet: source and cost.";
  return { read, ask, forAddress, element: field("Costs", area, hint, [area, status, extras]) };
}
