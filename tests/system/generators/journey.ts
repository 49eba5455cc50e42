// From an upload to a plan with a client from openapi-typescript. `SERVER` is replaced by the server's address.
import createClient from "openapi-fetch";
import type { paths } from "./schema.js";

const api = createClient<paths>({ baseUrl: "SERVER" });
const query = { dataset: "typescript" };

function got<T>(answer: { data?: T; error?: unknown }): T {
  if (answer.data === undefined) throw new Error(JSON.stringify(answer.error));
  return answer.data;
}

const cascades = [
  { sources: ["a"], events: [1, 2, 3] },
  { sources: ["b"], events: [1] },
];
const accepted: number = got(await api.POST("/cascades", { params: { query }, body: cascades })).accepted;
let job = got(await api.POST("/train", { params: { query }, body: { method: "tcoverage", n_features: 64 } }));
job = got(await api.GET("/jobs/{id}", { params: { path: { id: job.id }, query: { wait: 60 } } }));
const model = got(await api.GET("/models/{version}", { params: { path: { version: job.model_version ?? 0 }, query } }));
const plan = got(await api.POST("/seeds", { params: { query }, body: { k: 1 } }));
const curve = got(await api.GET("/influence", { params: { query: { ...query, source: ["a"], t: ["3"] } } }));
const same: boolean = Math.abs(curve.influence[0] - plan.influence) < 1e-6;
console.log(JSON.stringify([accepted, job.state, model.data.cascades, plan.seeds[0].source, same]));
