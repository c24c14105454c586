/** The review: the shared page, with a server behind it and the tools that make corrections. */

import { pageData, start } from "../app.js";
import { isolated } from "../format.js";
import { hasModifier, isTyping } from "../keyboard.js";
import { state } from "../state.js";
import { auditPanel } from "./audit.js";
import { classActions } from "./class_actions.js";
import { command, failed, receive, session } from "./commands.js";
import { askedRecord, noteShown, nothingAsked, recordActions, recordKey } from "./deciding.js";
import { skippedNodes } from "./history.js";
import * as selection from "./selection.js";
import { say } from "./status.js";
import { drawToolbar, makeToolbar, refit, undo } from "./toolbar.js";

function drawn() {
  noteShown();
  drawToolbar();
}

function onKey(event) {
  if (hasModifier(event) || isTyping(event) || document.querySelector("dialog")) return;
  const key = event.key.toLowerCase();
  const tickRow = event.target.matches("#table tr") ? selection.tickRow : null;
  const act = { u: undo, r: refit, l: selection.relabel, " ": tickRow }[key] ?? recordKey(key);
  if (!act) return;
  event.preventDefault();
  if (!event.repeat) act(event);
}

state.tools = {
  askedRecord,
  nothingAsked,
  recordActions,
  classActions,
  selection,
  drawn,
  failed,
  panelTop: auditPanel,
};
receive(pageData());
makeToolbar();
addEventListener("keydown", onKey);
const { latest } = session.review;
say(
  latest
    ? isolated(`The last correction that was saved: ${latest.words}.`)
    : "Each correction is saved at once.",
);
await start();
// A tab that is loaded again keeps its skips and its audit, of which the server has not heard yet.
if (skippedNodes().length || session.auditing) command("state");
