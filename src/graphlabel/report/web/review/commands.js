/** Commands to the server, one at a time, and the review's state as the last reply gave it. */

import { NO_FILTER } from "../address.js";
import { byId, inlineButton } from "../dom.js";
import { isolated } from "../format.js";
import { CHANGED } from "../listing.js";
import { NONE, Run } from "../run.js";
import { filterBy, go, isDrawing, state, update } from "../state.js";
import { forget, remember, skippedNodes } from "./history.js";
import { NoAnswer, post, Refusal, ServedSource, Stale } from "./server.js";
import { say } from "./status.js";

const AUDITING = `auditing ${location.pathname}`;

export const session = {
  /** The server's state of the review, from `ReviewService`. */
  review: null,
  auditing: sessionStorage.getItem(AUDITING) === "true",
  precision: 0.9,
};
addEventListener("pagehide", () => sessionStorage.setItem(AUDITING, session.auditing));

const ADDS_NO_STEP = ["state", "refit", "undo"];
let lastCommand = Promise.resolve();
let waiting = 0;

/** Whether what is on screen is about to change. */
export const isBusy = () => waiting > 0 || isDrawing();

/** Wait until every command so far is answered and drawn. */
export const settled = () => lastCommand.then(update);

/** Take in a reply's state, and the run's data if that has changed. */
export function receive({ review, data }) {
  const isSame = !data && review.seen === session.review.seen;
  session.review = review;
  if (data) state.source = new ServedSource(review.version);
  if (isSame) return;
  const before = state.run;
  state.run = Run.withCorrections(data ?? before.data, review.classes, review.corrected);
  if (before) followFilteredClass(before);
}

/** Keep the filter on its class when that is renamed or merged, and drop it if the class is gone. */
function followFilteredClass(before) {
  const { run, view } = state;
  const index = before.classOf(view.class);
  if (index === NONE || run.classOf(view.class) !== NONE) return;
  const successor = session.review.former_names.find(([former]) => former === view.class)?.[1];
  const inItsPlace = run.classes.length === before.classes.length ? run.classes[index].name : "";
  go({ class: successor ?? inItsPlace }, { replace: true });
}

/**
 * Send a command after those before it, and give its outcome once that is drawn. `working` is shown
 * meanwhile.
 */
export function command(action, fields = {}, working = "") {
  waiting++;
  const outcome = lastCommand
    .then(() => {
      if (working) say(working, { working: true });
      return exchange({ action, ...context(), ...fields });
    })
    .finally(() => waiting--);
  lastCommand = outcome.catch(reportError);
  return outcome;
}

/** Give the versions of the run and its log that the tab has now, on which a command may rest. */
export function asShown() {
  const { version, seen } = session.review;
  return { version, seen };
}

/** Give what the server must know of this tab. */
function context() {
  const { review, auditing, precision } = session;
  return { ...asShown(), asked: review.queue, auditing, precision, skipped: skippedNodes() };
}

async function exchange(request) {
  let outcome;
  try {
    // If the tab is reloaded before the reply, Undo must not pass over this change in silence.
    const unanswered = ADDS_NO_STEP.includes(request.action) ? null : remember({});
    const reply = await post(request).finally(() => unanswered && forget(unanswered));
    outcome = reply.outcome;
    receive(reply);
    if (outcome.step) remember({ step: outcome.step });
    await showNodes(outcome);
  } catch (error) {
    outcome = { message: explain(error, request.action !== "state"), failed: true };
  }
  outcome.message = isolated(outcome.message);
  const listChanged = async () => {
    await filterBy({ ...NO_FILTER, note: CHANGED });
    byId("records").scrollIntoView();
  };
  const link = outcome.refitted &&
    state.run.before.size > 0 && [" ", inlineButton("List them", listChanged)];
  if (outcome.message) say([outcome.message, link], { failed: outcome.failed });
  return outcome;
}

/** Draw the page. A record that the outcome is about is shown, unless it is anyway. */
function showNodes({ show: [node] }) {
  const { review, auditing } = session;
  if (node == null) return update();
  const isAsked = node === (auditing ? review.sample : review.queue) && !state.view.record;
  return isAsked ? update() : go({ record: state.run.records.id[node] });
}

/** Say what is known of a request that failed, and what to do about it. */
function explain(error, wasChange) {
  if (error instanceof Refusal) return `Nothing was done. ${error.message}`;
  if (!(error instanceof NoAnswer)) throw error;
  const cure = `Run graphlabel review ${session.review.folder} again, and open the address that it prints.`;
  return wasChange
    ? `The server did not answer, so this change may or may not have been saved. Earlier ones are safe. ${cure} That page names the last correction that was saved.`
    : `The server does not answer. ${cure}`;
}

/** Deal with an error in fetching what the page shows. */
export function failed(error) {
  if (error instanceof Stale) command("state");
  else say(explain(error, false), { failed: true });
}
