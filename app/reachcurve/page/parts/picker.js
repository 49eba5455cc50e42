// Choosing sources. The server searches, so the page holds a screenful of them however many there are.

import { call } from "../core/api.js";
import { announce, button, fill, h, named, newId } from "../core/dom.js";
import { pause, turns } from "../core/latest.js";
import { counted, estimate } from "../core/words.js";
import { field } from "./fields.js";
import { failure, sentence } from "./notices.js";

const SHOWN = 30;
const TYPING_MILLISECONDS = 150;

const matching = ({ scope, signal }, search, limit) =>
  call("sources", { query: { ...scope, order: "reach", search, limit }, signal });

export async function strongest(context, limit) {
  const page = await matching(context, "", limit);
  return page.sources.map(({ source }) => source);
}

export function picker(context, { label, hint, initial, onChange }) {
  const chosen = new Set(initial);
  const nextTurn = turns(context.signal);
  let [found, active, typedAhead] = [[], -1, Promise.resolve()];

  const list = h("ul", { role: "listbox", id: newId(), "aria-label": "Matching sources" });
  const remark = h("small");
  const popup = h("div", { class: "popup", hidden: true, tabindex: -1, onmousedown: keepFocus }, list, remark);
  const trouble = h("div", { class: "stack" });
  const chips = h("ul", { class: "chips" });
  const input = h("input", {
    role: "combobox",
    placeholder: "Search sources",
    autocomplete: "off",
    spellcheck: "false",
    "aria-autocomplete": "list",
    "aria-controls": list.id,
    "aria-expanded": "false",
    oninput: () => open(TYPING_MILLISECONDS),
    onclick: () => open(0),
    onchange: (event) => event.stopPropagation(), // typing a search changes nothing in the form around it
    onblur() {
      input.value = ""; // a name left here would look as if it had been chosen
      close();
    },
    onkeydown,
    onpaste,
  });

  function keepFocus(event) {
    event.preventDefault();
  }

  function open(delay) {
    const signal = nextTurn();
    fill(trouble);
    offer([], "Searching…");
    search(delay, signal).catch((error) => signal.aborted || offer([], sentence(error.message)));
  }

  async function search(delay, signal) {
    await pause(delay, signal);
    const page = await matching({ ...context, signal }, input.value.trim(), SHOWN);
    const fresh = page.sources.filter(({ source }) => !chosen.has(source));
    const none = page.sources.length ? "Already chosen." : "No source matches.";
    offer(fresh, page.next_cursor ? "These reach most. Type to find others." : fresh.length ? "" : none);
    announce(fresh.length ? counted(fresh.length, "source") : none);
  }

  function offer(sources, text) {
    found = sources;
    const option = ({ source, reach, cascades }) =>
      h(
        "li",
        { role: "option", id: newId(), onclick: () => choose([source]) },
        named(source),
        h("small", {}, `${estimate(reach)} alone · ${counted(cascades, "cascade")}`),
      );
    fill(list, sources.map(option));
    remark.textContent = text;
    popup.hidden = false;
    input.setAttribute("aria-expanded", "true");
    highlight(0);
  }

  function highlight(index) {
    active = index;
    [...list.children].forEach((option, at) => option.setAttribute("aria-selected", at === index));
    input.setAttribute("aria-activedescendant", list.children[index]?.id ?? "");
    list.children[index]?.scrollIntoView({ block: "nearest" });
  }

  function close() {
    nextTurn();
    found = [];
    popup.hidden = true;
    input.setAttribute("aria-expanded", "false");
    input.removeAttribute("aria-activedescendant");
  }

  function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      if (popup.hidden) open(0);
      else if (found.length) highlight((active + step + found.length) % found.length);
    } else if (event.key === "Escape") {
      close();
    } else if (event.key === "Enter" && !event.isComposing && (input.value || !popup.hidden)) {
      event.preventDefault();
      if (found[active]) choose([found[active].source]);
      else if (input.value.trim()) chooseUnseen(input.value.trim());
    }
  }

  /** A quick typist is ahead of the list, and may be in another field when the match comes. */
  function chooseUnseen(text) {
    input.value = "";
    close();
    typedAhead = typedAhead.then(async () => {
      try {
        const { sources } = await matching(context, text, 1);
        if (!sources.length) throw new Error(`No source matches “${text}”.`);
        add([sources[0].source]);
      } catch (error) {
        fill(trouble, failure(error));
      }
    });
  }

  /** A column from a spreadsheet adds all its cells. */
  function onpaste(event) {
    const ids = event.clipboardData
      .getData("text")
      .split(/[\r\n\t]+/)
      .map((id) => id.trim())
      .filter(Boolean);
    if (ids.length < 2) return;
    event.preventDefault();
    choose(ids);
  }

  function choose(ids) {
    input.value = "";
    close();
    add(ids);
  }

  function add(ids) {
    ids.forEach((id) => chosen.add(id));
    drawChips();
    onChange();
  }

  function remove(id) {
    chosen.delete(id);
    drawChips();
    input.focus();
    onChange();
  }

  function drawChips() {
    const chip = (id) =>
      h(
        "li",
        {},
        named(id),
        button("×", () => remove(id), { "aria-label": `Remove ${id}` }),
      );
    fill(chips, [...chosen].map(chip));
  }

  drawChips();
  const element = field(label, input, hint, [h("div", { class: "picker" }, input, popup), trouble, chips]);
  return { element, input, add, chosen: () => [...chosen] };
}
