// Following a job of the server: a training run or a replay of history.

import { call } from "../core/api.js";
import { actions, card, h, note, refill } from "../core/dom.js";
import { pause } from "../core/latest.js";
import { percent } from "../wording/numbers.js";
import { mayPass } from "../wording/problems.js";
import { actionButton } from "./buttons.js";

const POLL_MILLISECONDS = 400;
const RETRY_MILLISECONDS = 2000;

export const isActive = (job) => job.state === "queued" || job.state === "running";

/** Show the job's progress, and give the job once it has ended. The server may be away for a while: the job outlives that. */
export async function progressOf(job, title, status, signal) {
  const progress = h("progress", { max: 1, "aria-label": `${title} progress` });
  const text = h("p");
  const cancel = actionButton("Cancel", () =>
    call(`jobs/${job.id}/cancel`, { method: "POST" }).catch((error) => {
      if (error.status !== 409) throw error; // it has just ended, as the next look will show
    }),
  );
  refill(status, card(title, progress, text, actions(cancel, note("It goes on if you leave this page."))));
  while (isActive(job)) {
    if (job.state === "running") progress.value = job.progress;
    text.textContent = job.state === "running" ? `${percent(job.progress)} done` : "Waiting for its turn…";
    await pause(POLL_MILLISECONDS, signal);
    try {
      job = await call(`jobs/${job.id}`, { signal });
    } catch (error) {
      if (!mayPass(error)) throw error;
      text.textContent = "The server is not answering. Trying again…";
      await pause(RETRY_MILLISECONDS, signal);
    }
  }
  return job;
}
