/** The line that says what became of the last action. It is always in view. */

import { el, redraw } from "../dom.js";

export const statusLine = el("p", { id: "status", role: "status" });

export function say(message, { failed = false, working = false } = {}) {
  statusLine.classList.toggle("bad", failed);
  statusLine.classList.toggle("working", working);
  redraw(statusLine, message);
}

/** Say why an action was ignored, unless the line shows work that is still going on. */
export function sayIgnored(reason) {
  if (!statusLine.classList.contains("working")) say(reason);
  else if (!statusLine.textContent.includes(reason)) statusLine.append(` ${reason}`);
}
