// Building elements. Strings only ever become text nodes and attribute values, so users' text stays text.

export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.entries(value).forEach((entry) => element.style.setProperty(...entry));
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** Replace the children. Lists are flattened, and false, null and undefined are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

let serial = 0;
export const newId = () => `e${++serial}`;

/** A user's id, whose spaces show and whose writing direction does not spill into the text around it. */
export const named = (id) => h("bdi", { class: "id" }, id);

export const card = (title, ...children) => h("section", { class: "card" }, title && h("h2", {}, title), children);
export const note = (...text) => h("p", { class: "note" }, text);
export const tight = (...content) => h("span", { class: "tight" }, content);
export const actions = (...children) => h("div", { class: "actions" }, children);
export const stack = (...children) => h("div", { class: "stack" }, children);
export const folded = (title, ...children) => h("details", {}, h("summary", {}, title), stack(children));
export const linkButton = (text, href, kind = "") => h("a", { class: `button ${kind}`, href }, text);

export const button = (text, onclick, attributes) => h("button", { type: "button", onclick, ...attributes }, text);

/** Like `fill`, but wide tables stay scrolled, and the focus stays on the control of the same id, or else on the element. */
export function refill(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement;
  const frames = () => [...element.querySelectorAll(".scrolling")];
  const scrolled = new Map(frames().map((frame) => [frame.ariaLabel, frame.scrollLeft]));
  fill(element, children);
  for (const frame of frames()) frame.scrollLeft = scrolled.get(frame.ariaLabel) ?? 0;
  if (focused) (document.getElementById(focused.id) ?? element).focus({ preventScroll: true });
}

/** Tell a screen reader, without moving the focus. */
export function announce(text) {
  document.getElementById("announcer").textContent = text;
}
