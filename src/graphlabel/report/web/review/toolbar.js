/** The bar at the foot of the window: the status line, Undo and Refit. */

import { el, quiet, redraw } from "../dom.js";
import { isolated, number } from "../format.js";
import { NONE } from "../run.js";
import { go, state } from "../state.js";
import { command, session, settled } from "./commands.js";
import { showDialog } from "./dialog.js";
import { forget, lastEntry } from "./history.js";
import { keyButton } from "./key_button.js";
import { say, statusLine } from "./status.js";

const buttons = el("div.row");
let undoing = Promise.resolve();

export function makeToolbar() {
  const bar = el("footer", { id: "desk", tabIndex: -1 }, statusLine, buttons);
  document.body.append(bar);
  const reserveRoom = () =>
    document.documentElement.style.setProperty("--footer", `${bar.offsetHeight}px`);
  new ResizeObserver(reserveRoom).observe(bar);
}

export function drawToolbar() {
  const { saved, pending, learns, latest } = session.review;
  const verb = learns ? "Refit" : "Apply";
  redraw(
    buttons,
    quiet(`${number(saved)} saved`),
    keyButton("U", "Undo", undo, { disabled: !latest && !lastEntry() }),
    keyButton("R", pending ? `${verb} (${number(pending)})` : verb, refit, { disabled: !pending }),
  );
}

export function refit() {
  return command("refit", {}, session.review.learns ? "Refitting…" : "Applying…");
}

/** Undo this tab's last skip or correction, once whatever came before is done. */
export function undo() {
  undoing = undoing
    .then(settled)
    .then(() => {
      const entry = lastEntry();
      if (entry?.step) return undoStep(entry);
      if (entry?.skipped) return undoSkip(entry);
      if (entry) forget(entry);
      return undoLatest();
    })
    .catch(reportError);
}

async function undoStep(entry) {
  const outcome = await command("undo", { step: entry.step }, "Undoing…");
  if (outcome.stale || outcome.undone) forget(entry);
  drawToolbar();
}

async function undoSkip(entry) {
  forget(entry);
  session.auditing = false;
  const node = state.run.nodeOf(entry.skipped);
  go({ record: "" });
  const outcome = await command("state", node === NONE ? {} : { asked: node });
  if (!outcome.failed) say(isolated(`Undone: ${entry.skipped} is no longer skipped.`));
}

/** With nothing of its own to undo, a tab asks first, unless it is one slip of an earlier review. */
function undoLatest() {
  const { latest } = session.review;
  if (document.querySelector("dialog")) return;
  if (!latest) return say("There is nothing to undo.");
  const submit = () => command("undo", { step: latest.step }, "Undoing…");
  if (latest.of_earlier_review && latest.size === 1) return submit();
  const origin = latest.of_earlier_review ? "is from an earlier review" : "may be another tab's";
  const text = `This tab has no record of the latest correction, which ${origin}: ${latest.words}.`;
  showDialog({
    title: "Undo the latest correction?",
    body: el("p", null, isolated(text)),
    verb: "Undo it",
    submit,
  });
}
