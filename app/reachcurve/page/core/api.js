// The public API. Addresses are relative, so that the page works under a proxy's prefix.

import { h } from "./dom.js";

const KEY = "reachcurve-key";

/** Kept for this tab only, and never in an address. */
export const apiKey = {
  get: () => sessionStorage.getItem(KEY),
  set: (key) => sessionStorage.setItem(KEY, key),
  forget: () => sessionStorage.removeItem(KEY),
};

/** A refusal by the server. Its status is 0 if no answer came. `wording/problems.js` has the words for it. */
export class Problem extends Error {
  constructor(status, body = {}) {
    super(body.detail ?? "");
    Object.assign(this, {
      status,
      body,
      code: body.code,
      arguments: body.arguments ?? {},
      field: body.field?.match(/^\w+/)?.[0],
    });
  }
}

/** What the page itself finds wrong with a control, in its own words. `field` is the control's name. */
export class Mistake extends Error {
  constructor(field, message) {
    super(message);
    this.field = field;
  }
}

async function send(path, { method, query = {}, json, body, headers = {}, signal } = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value].flat().map((one) => [name, one]));
  const search = new URLSearchParams(pairs.filter(([, value]) => value != null));
  const init = { method: method ?? (json || body ? "POST" : "GET"), headers: { ...headers }, body, signal };
  if (json) [init.body, init.headers["Content-Type"]] = [JSON.stringify(json), "application/json"];
  if (apiKey.get()) init.headers.Authorization = `Bearer ${apiKey.get()}`;
  const response = await fetch(`${path}?${search}`, init).catch(() => {
    signal?.throwIfAborted();
    throw new Problem(0, { code: body instanceof File ? "file_not_sent" : "no_answer" });
  });
  if (response.ok) return response;
  if (response.headers.get("Content-Type") === "application/problem+json") {
    throw new Problem(response.status, await response.json());
  }
  throw new Problem(response.status, { code: "foreign_answer" });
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

/** A plain link could not carry the key. `edit` may change the text before it is saved. */
export async function saveCsv(name, path, { query, json }, edit) {
  let file = await (await send(path, { query: { ...query, format: "csv" }, json })).blob();
  if (edit) file = new Blob(["\ufeff", edit(await file.text())], { type: file.type }); // Excel needs the mark for UTF-8
  save(`${name}.csv`, file);
}

export const saveReport = async (request) => save("report.html", await (await send("report", request)).blob());

function save(name, file) {
  const href = URL.createObjectURL(file);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
