// The shape of a view that asks a version a question: controls at the side, and an answer that follows each edit.

import { actions, h } from "../core/dom.js";
import { actionButton, shareButton } from "./buttons.js";
import { form } from "./fields.js";
import { panel } from "./panel.js";

/**
 * `state()` gives the controls' values for the address.
 * `ask(signal)` reads the controls, and gives `{ draw(signal), download }`, where `download` is a request for
 * `context.download`. For a question that is not yet whole, it gives `waitingFor(...)`.
 * In a view that `reports`, an answer may also have the fields of its `report`.
 */
export function askingView(context, { controls, state, ask, downloadLabel, reports }) {
  const remember = () => context.remember(state());
  const element = form(showAnswer, { class: "card", oninput: remember }, controls);
  element.append(actions(h("button", { class: "primary" }, "Show the answer")));
  const results = panel(context.signal, {
    form: element,
    label: "Results",
    ask: (signal) => ask(signal).finally(remember), // reading a control may settle its value, as with a file of costs
    draw: (answer, signal) => answer.draw(signal),
  });

  function showAnswer() {
    results.refresh();
    if (tools.offsetTop > element.offsetTop + element.offsetHeight / 2) tools.scrollIntoView(); // on a narrow screen
  }

  // These stand outside the panel and wait for it, so a click right after an edit acts on the edited question.
  async function download() {
    const answer = await results.current();
    if (!answer?.download) throw new Error("There is no answer to download yet.");
    await context.download(answer.download);
  }
  async function report() {
    const answer = await results.current();
    if (!answer?.report) throw new Error("A report needs a plan or a split that the model chose.");
    await context.downloadReport(answer.report);
  }
  const link = () => results.current().then(() => context.permalink());
  const tools = actions(
    actionButton(downloadLabel, download),
    reports && actionButton("Download a report", report),
    shareButton(link),
  );
  tools.classList.add("tools");
  element.addEventListener("input", () => tools.querySelector(".failure")?.remove());

  return h("div", { class: "split" }, element, h("div", { class: "stack" }, tools, results.element));
}

export const waitingFor = (text) => ({ draw: () => h("p", { class: "waiting" }, text) });
