// A view's whole state is in the address, after the `#`: it can be shared, and no server or proxy logs it.

let known; // the address as the page last read or wrote it

/** The browser changes the address first and tells the page later. In between, the old view must leave it alone. */
export const hasMoved = () => location.hash !== known;

/** Read the address, in order to show its view. */
export function arrive() {
  known = location.hash;
  const [view, ...query] = known.replace(/^#\/?/, "").split("?");
  return { view, params: new URLSearchParams(query.join("?")) };
}

/** A list among the values becomes a repeated parameter, so ids need no separator. */
export function addressOf(view, values = {}) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value].flat().map((one) => [name, one]));
  const query = String(new URLSearchParams(pairs.filter(([, value]) => value != null && value !== "")));
  return `#/${view}${query && `?${query}`}`;
}

export function valuesOf(params) {
  return Object.fromEntries([...params.keys()].map((name) => [name, params.getAll(name)]));
}

/** Show this address, even if it is the present one. */
export function go(address) {
  if (hasMoved()) return;
  if (address !== location.hash) history.pushState(null, "", address);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/** Change the address of the view in sight, without showing it anew. */
export function rewrite(address) {
  if (hasMoved()) return;
  history.replaceState(null, "", address);
  known = location.hash;
}
