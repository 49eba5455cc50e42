// Adding a file: choosing it, and a second table to join if its campaigns are in one.

import { actions, button, card, fill, h, named, note, stack } from "../../core/dom.js";
import { turns } from "../../core/latest.js";
import { fileInput } from "../../parts/files.js";
import { Answers } from "./answers.js";
import { destination } from "./destination.js";
import { review } from "./review.js";

export function uploadCard(context) {
  const work = stack();
  const nextTurn = turns(context.signal);
  let upload;

  /** A refused file comes back mended, and keeps its answers. Any other of that name may be another export. */
  function choose(file) {
    const again = file.name === upload?.file.name;
    const answers = again && upload.refused ? upload.answers : new Answers(file.name);
    delete answers.said.leave_out; // that was said of other rows
    show({ ...(again ? upload : { destination: destination(file, context.datasets) }), file, answers, refused: false });
    document.querySelector(".welcome")?.remove(); // makes room for the preview
  }

  function show(next) {
    const { file, campaigns } = (upload = next);
    const join = (table) => show({ ...upload, campaigns: table, answers: new Answers(file.name) });
    const heading = h("h3", {}, named(file.name), campaigns && [", joined with ", named(campaigns.name)]);
    const second = campaigns
      ? button("Do not join", () => join(undefined))
      : fileInput("Join a table of campaigns", join);
    second.classList.add("small");
    fill(work, actions(heading, second), review(upload, nextTurn()));
  }

  const drop = h(
    "div",
    {
      class: "drop",
      ondragover: (event) => event.preventDefault(),
      ondrop(event) {
        event.preventDefault();
        if (event.dataTransfer.files.length) choose(event.dataTransfer.files[0]);
      },
    },
    fileInput("Choose a file", choose),
    h("span", {}, "or drop it here: Excel, CSV, TSV, Parquet or JSON"),
  );
  return card(
    "Add your past campaigns",
    note(
      "Bring your export as it is: a row for each response, or counts for each day or week, with the campaign, its " +
        "sources and the time. A column of who responded shows how audiences overlap. You see a preview before " +
        "anything is stored. ",
      h("a", { href: "static/example.csv", download: "example.csv" }, "Download an example"),
      ".",
    ),
    drop,
    work,
  );
}
