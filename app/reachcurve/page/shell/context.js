// What a view works on: the data set and the version that its address names, and links that lead on from there.

import { addressOf, rewrite, valuesOf } from "../core/address.js";
import { call, callAll, saveCsv, saveReport } from "../core/api.js";
import { viewNamed } from "./path.js";

const lastQuestions = new Map(); // so that going to another view and back loses nothing

/** The address names what is no longer there. */
export class Gone extends Error {
  constructor(title, message) {
    super(message);
    this.title = title;
  }
}

const versionGone = () =>
  new Gone("That version is gone", "The version that gave these numbers was deleted, alone or with its data set.");

export class Context {
  datasets = [];
  models = [];
  dataset;
  model; // the version that answers: the one that the address names, else the one in use, else the newest
  pinned = false; // whether the address names the version
  #onChange;

  /** `signal` aborts when the user leaves the view. `onChange` hears when the header is out of date. */
  constructor(view, params, signal, onChange) {
    const { dataset, version, model, ...question } = valuesOf(params);
    Object.assign(this, { view, params, signal, question });
    this.#onChange = onChange;
  }

  get inUse() {
    return this.models.find((model) => model.promoted);
  }

  async load() {
    const { params, signal } = this;
    const name = this.dataset?.name ?? params.get("dataset");
    ({ datasets: this.datasets } = await call("datasets", { signal }));
    this.dataset = this.datasets.find((dataset) => dataset.name === (name ?? "default"));
    if (name === null) this.dataset ??= this.datasets[0];
    else if (!this.dataset) throw new Gone("That data set is gone", `This server has no data set “${name}”.`);
    if (!this.dataset) return;

    this.models = await callAll("models", { query: { dataset: this.dataset.name }, signal });
    this.model = this.inUse ?? this.models[0];
    // A version's number starts again with a new data set of the same name, and its id does not. Early links have the number.
    const [id, number] = [params.get("version"), params.get("model")];
    if (!this.view?.ofOneVersion || !(id || number)) return;
    const asked = this.models.find((model) => (id ? model.id === id : String(model.version) === number));
    if (!asked) throw versionGone();
    [this.model, this.pinned] = [asked, true];
  }

  async reload() {
    await this.load();
    this.#onChange(this);
  }

  /** Whether another version has been put in use since the view was drawn. The one in sight goes on answering. */
  async noticeNewVersion() {
    const { dataset, model, signal } = this;
    const { datasets } = await call("datasets", { signal });
    const now = datasets.find(({ name, created_at: made }) => name === dataset.name && made === dataset.created_at);
    if (!now || now.promoted_version === (this.inUse?.version ?? null)) return false;
    const models = await callAll("models", { query: { dataset: dataset.name }, signal });
    const same = models.find(({ id }) => id === model?.id);
    if (this.view.ofOneVersion && model) {
      this.model = same ?? { ...model, promoted: false };
      this.pinned = true;
    }
    this.models = models;
    return true;
  }

  /** Ask the version in sight, or another. An answer from any other is refused, so one view never mixes two. */
  async ask(path, { query, json, signal = this.signal }, model = this.model) {
    const answer = await call(path, { query: { ...query, ...this.#scope(model) }, json, signal }).catch((error) => {
      throw error.status === 404 ? versionGone() : error;
    });
    if (answer.model_id && answer.model_id !== model.id) throw versionGone();
    return answer;
  }

  /** Save the answer to a request as a CSV file. */
  async download({ name, path, query, json, edit }) {
    await this.#confirmVersion();
    await saveCsv(name, path, { query: { ...query, ...this.#scope(this.model) }, json }, edit);
  }

  /** Save the report of a plan or a split. */
  async downloadReport(json) {
    await this.#confirmVersion();
    await saveReport({ query: this.#scope(this.model), json });
  }

  /** A file does not hold the version's id. */
  #confirmVersion() {
    return this.ask("influence", { json: { sets: [[]], t: 0 } });
  }

  /** A version that the user chose is kept only among the views of one step. Every other link leads to the one in use. */
  link(name, question = lastQuestions.get(this.#key(name))) {
    const { step, ofOneVersion } = viewNamed(name);
    const kept = this.pinned && ofOneVersion && step === this.view.step;
    return addressOf(name, { dataset: this.dataset?.name, version: kept ? this.model.id : null, ...question });
  }

  /** A link to a view of this version, whether it is in use or not. */
  linkWith(model, name, question = lastQuestions.get(this.#key(name))) {
    return this.link(name, { ...question, version: model.promoted ? null : model.id });
  }

  /** The view as it is now, with the same numbers after any later training. */
  permalink() {
    return new URL(this.link(this.view.name, { ...this.question, version: this.model.id }), location.href).href;
  }

  /** Keep the state of the view's controls in the address. */
  remember(question) {
    if (this.signal.aborted) return;
    lastQuestions.set(this.#key(this.view.name), (this.question = question));
    rewrite(this.link(this.view.name));
  }

  #scope({ dataset, version }) {
    return { dataset, model: version };
  }

  #key(view) {
    return JSON.stringify([view, this.dataset?.name, this.dataset?.created_at]);
  }
}
