// Only the latest question gets its answer.

/** Returns a function that aborts the signal it gave before, and gives a new one. `parent` aborts them all. */
export function turns(parent) {
  let current;
  parent?.addEventListener("abort", () => current?.abort());
  return () => {
    current?.abort();
    current = new AbortController();
    if (parent?.aborted) current.abort();
    return current.signal;
  };
}

export async function pause(milliseconds, signal) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  signal.throwIfAborted();
}
