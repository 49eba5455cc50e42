// The public API. Addresses are relative, so that the page works under a proxy's prefix.

import { h } from "./dom.js";

const KEY = "reachcurve-key";

/** Kept for this tab only, and never in an address. */
export const apiKey = {
  get: () => sessionStorage.getItem(KEY),
  set: (key) => sessionStorage.setItem(KEY, key),
  forget: () => sessionStorage.removeItem(KEY),
};

export class Problem extends Error {
  constructor(status, body) {
    super(body.detail);
    this.status = status;
    this.body = body;
  }
}

async function send(path, { method, query = {}, json, body, headers = {}, signal } = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  const init = { method: method ?? (json || body ? "POST" : "GET"), headers: { ...headers }, body, signal };
  if (json) [init.body, init.headers["Content-Type"]] = [JSON.stringify(json), "application/json"];
  if (apiKey.get()) init.headers.Authorization = `Bearer ${apiKey.get()}`;
  const response = await fetch(`${path}?${search}`, init).catch(() => {
    signal?.throwIfAborted();
    const changed = body instanceof File ? " If the file has changed since you chose it, choose it again." : "";
    throw new Problem(0, { detail: `The server did not answer. Check that it is running, and try again.${changed}` });
  });
  if (response.ok) return response;
  if (response.headers.get("Content-Type") === "application/problem+json") {
    throw new Problem(response.status, await response.json());
  }
  throw new Problem(response.status, { detail: `The server, or a proxy before it, answered ${response.status}.` });
}

export async function call(path, options = {}) {
  const response = await send(path, options);
  const answer = response.status === 204 ? null : await response.json();
  options.signal?.throwIfAborted();
  return answer;
}

/** Every item of a list that comes in pages. */
export async function callAll(list, { query, signal }) {
  const items = [];
  let cursor = null;
  do {
    const page = await call(list, { query: { ...query, cursor }, signal });
    items.push(...page[list]);
    cursor = page.next_cursor;
  } while (cursor);
  return items;
}

/** A plain link could not carry the key. */
export async function saveCsv(name, path, { query, json }) {
  const response = await send(path, { query: { ...query, format: "csv" }, json });
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: `${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
