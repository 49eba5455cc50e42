// A view's whole state is in the address, after the `#`: it can be shared, and no server or proxy logs it.

export function here() {
  const [view, ...query] = location.hash.replace(/^#\/?/, "").split("?");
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
  if (address !== location.hash) history.pushState(null, "", address);
  dispatchEvent(new HashChangeEvent("hashchange"));
}
