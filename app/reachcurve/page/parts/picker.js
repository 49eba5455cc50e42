// Choosing sources. The server searches, so the page holds a screenful of them however many there are.

import { clickDone } from "../core/clicks.js";
import { announce, button, fill, h, named, newId } from "../core/dom.js";
import { pause, turns } from "../core/latest.js";
import { counted, duration, estimate } from "../wording/numbers.js";
import { problemText } from "../wording/problems.js";
import { edited, field } from "./fields.js";

const SHOWN = 30;
const TYPING_MILLISECONDS = 150;

const parts = (text, separator) =>
  text
    .split(separator)
    .map((part) => part.trim())
    .filter(Boolean);

/** Those of each version that reach most, after any whose whole name is `search`. */
async function matching(context, models, search, limit, signal) {
  const query = { order: "reach", search, limit };
  const pages = await Promise.all(models.map((model) => context.ask("sources", { query, signal }, model)));
  const all = pages.flatMap(({ sources, t, time_unit: unit }) =>
    sources.map((one) => ({ ...one, by: duration(t, unit) })),
  );
  const sources = [...Map.groupBy(all, ({ source }) => source).values()].map(([first]) => first);
  sources.sort((a, b) => (b.source === search) - (a.source === search));
  return { sources, more: pages.some((page) => page.next_cursor) };
}

export const neverRan = (campaigns) => campaigns === 0 && h("span", { class: "tag weak" }, "never ran");

export async function strongest(context, limit) {
  const { sources } = await matching(context, [context.model], "", limit);
  return sources.map(({ source }) => source);
}

/**
 * Nothing that is typed or pasted is dropped. A name that matches no source is kept as it is, for the server to refuse.
 * `models` gives the versions whose sources are on offer. `read` waits for names that are still being looked up.
 * `onChange` gets the chosen sources whenever they are drawn.
 */
export function picker(context, { label, name, initial, onChange, models = () => [context.model] }) {
  const chosen = new Set(initial);
  const nextTurn = turns(context.signal);
  let [found, active, lookups] = [[], -1, Promise.resolve()];

  const list = h("ul", { role: "listbox", id: newId(), "aria-label": "Matching sources" });
  const remark = h("small");
  const keepFocus = (event) => event.preventDefault();
  const popup = h("div", { class: "popup", hidden: true, tabindex: -1, onmousedown: keepFocus }, list, remark);
  const chips = h("ul", { class: "chips" });
  const input = h("input", {
    role: "combobox",
    placeholder: "Search sources",
    autocomplete: "off",
    spellcheck: "false",
    "aria-autocomplete": "list",
    "aria-controls": list.id,
    "aria-expanded": "false",
    oninput(event) {
      event.stopPropagation(); // a search changes nothing in the form around it
      open(TYPING_MILLISECONDS);
    },
    onclick: () => open(0),
    onblur() {
      if (document.activeElement === input) return; // the user is in another window, and will be back
      if (input.value.trim()) takeTyped();
      else close();
    },
    onkeydown,
    onpaste,
  });

  function open(delay) {
    const signal = nextTurn();
    offer([], "Searching…");
    search(delay, signal).catch((error) => signal.aborted || offer([], problemText(error)));
  }

  async function search(delay, signal) {
    await pause(delay, signal);
    const text = input.value.trim();
    const { sources, more } = await matching(context, models(), text, SHOWN, signal);
    const fresh = sources.filter(({ source }) => source === text || !chosen.has(source));
    const none = sources.length ? "Already chosen." : "No source matches.";
    offer(fresh, more ? "These reach most. Type to find others." : fresh.length ? "" : none);
    announce(fresh.length ? counted(fresh.length, "source") : none);
  }

  function offer(sources, text) {
    found = sources;
    const option = ({ source, reach, cascades, by }) =>
      h(
        "li",
        { role: "option", id: newId(), onclick: () => choose([source]) },
        named(source),
        neverRan(cascades),
        h("small", {}, `${estimate(reach)} alone within ${by} · ${counted(cascades, "campaign")}`),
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
    input.value = "";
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
    } else if (event.key === "Enter" && !event.isComposing && (input.value.trim() || found.length)) {
      event.preventDefault();
      takeTyped();
    }
  }

  /** A quick typist is ahead of the list. Text that is no part of any name may be several, as in `a, b`. */
  function takeTyped() {
    if (found[active]) return choose([found[active].source]);
    const text = input.value.trim();
    close();
    lookups = lookups.then(async () => {
      const { sources } = await matching(context, models(), text, 1).catch(() => ({ sources: [] }));
      keep(sources.length ? [sources[0].source] : parts(text, /[,;|]/));
    });
    edited(chips);
  }

  /** A column from a spreadsheet adds all its cells. */
  function onpaste(event) {
    const names = parts(event.clipboardData.getData("text"), /[\r\n\t]/);
    if (names.length < 2) return;
    event.preventDefault();
    choose(names);
  }

  function choose(sources) {
    close();
    keep(sources);
    edited(chips);
  }

  function keep(sources) {
    sources.forEach((source) => chosen.add(source));
    clickDone().then(drawChips);
  }

  function remove(source) {
    chosen.delete(source);
    drawChips();
    input.focus();
    edited(chips);
  }

  function drawChips() {
    const cross = (source) => button("×", () => remove(source), { "aria-label": `Remove ${source}` });
    fill(
      chips,
      [...chosen].map((source) => h("li", {}, named(source), cross(source))),
    );
    onChange?.([...chosen]);
  }

  drawChips();
  return {
    element: field(label, input, { name, content: [h("div", { class: "picker" }, input, popup), chips] }),
    input,
    choose,
    chosen: () => [...chosen],
    read: () => lookups.then(() => [...chosen]),
  };
}
