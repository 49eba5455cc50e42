// No click is lost, and none counts twice. These two rules hold for the whole page.

const LONGEST_PRESS_MILLISECONDS = 3000; // in case the release happens where the page cannot see it

let release = Promise.resolve();

/** Await this before changing the page unasked: a click is lost if its target moves between press and release. */
export const clickDone = () => release;

function onPress({ target }) {
  if (!target.closest("button, a, label, summary, [role=option]")) return;
  release = new Promise((resolve) => {
    setTimeout(resolve, LONGEST_PRESS_MILLISECONDS);
    for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => setTimeout(resolve), { once: true });
  });
}

/** The second half of a double click would repeat the action, or hit whatever has taken the button's place. */
function onClick(event) {
  if (event.detail < 2 || !event.target.closest("button, .button")) return;
  event.preventDefault();
  event.stopPropagation();
}

addEventListener("pointerdown", onPress, { capture: true });
addEventListener("click", onClick, { capture: true });
