// Costs, pasted or from a file. The server reads the table; the page keeps the numbers.

import { Mistake, call } from "../../core/api.js";
import { clickDone } from "../../core/clicks.js";
import { actions, button, fill, h, note, stack } from "../../core/dom.js";
import { actionButton } from "../../parts/buttons.js";
import { edited, field } from "../../parts/fields.js";
import { fileInput } from "../../parts/files.js";
import { strongest } from "../../parts/picker.js";
import { question, questionsOf } from "../../parts/questions.js";
import { counted } from "../../wording/numbers.js";
import { costText } from "./cost-text.js";

const XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
const MOST_IN_ADDRESS = 8000; // characters; mail and chat programs cut longer links
const MOST_IN_BOX = 50_000; // characters; a browser stalls on a text box of many thousand lines
const MOST_IN_TEMPLATE = 200;
const TOKEN = /^kept-\d+$/;

const tooLong = new Map(); // tables that do not fit in the address, by the token that stands for them there

export function costsField(context) {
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
  const [status, questions] = [note(), stack()];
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
    fill(questions);
    status.textContent = answer ? account(table, context.model) : (file?.name ?? "");
  }

  function draw() {
    area.hidden = table.text?.length > MOST_IN_BOX;
    area.value = area.hidden ? "" : (table.text ?? "");
    drawStatus();
  }

  function replace(next) {
    table = next;
    draw();
    edited(status);
  }

  /** `{ costs, warnings }`, or null if none are given. */
  async function read(signal) {
    const mine = table;
    const body = mine.file ?? mine.text;
    if (body === undefined) {
      throw new Mistake(
        "costs",
        "The costs of this plan were too many to fit in its link. Paste or upload them again.",
      );
    }
    if (body.trim?.() === "") return null;
    if (mine.answer) return mine.answer;
    const headers = { "Content-Type": /\.xls[xm]$/i.test(mine.file?.name) ? XLSX : "text/csv" };
    mine.answer = await call("costs", { query: mine.settled, body, headers, signal }).catch(refused);
    const rewritten = mine.file || mine.settled;
    if (rewritten) mine.text = costText(Object.entries(mine.answer.costs)); // which a link can carry
    clickDone().then(() => mine === table && (rewritten ? draw() : drawStatus()));
    return mine.answer;
  }

  /** Whatever is wrong with the table is answered here, by a question or by mending the text. */
  async function refused(error) {
    const [asked] = questionsOf(error);
    if (asked) {
      const settle = (value) => replace({ ...table, settled: { ...table.settled, [asked.parameter]: value } });
      await clickDone();
      fill(questions, question(asked, settle));
      throw new Mistake("costs", "Answer the question below.");
    }
    if ([413, 415, 422].includes(error.status)) error.field = "costs";
    throw error;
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
  const content = [area, status, extras];
  return { read, forAddress, element: stack(field("Costs", area, { name: "costs", hint, content }), questions) };
}

/** Every row is accounted for: as a cost, as the header, or by a warning beside the plan. */
function account({ text, answer: { costs, header } }, model) {
  return [
    `${counted(Object.keys(costs).length, "cost")} read; the model knows ${counted(model.data.sources + model.data.new_sources, "source")}.`,
    header && `The row “${header.join(", ")}” was taken as the header.`,
    text.length > MOST_IN_ADDRESS && "They are too many for a link to carry.",
  ]
    .filter(Boolean)
    .join(" ");
}
