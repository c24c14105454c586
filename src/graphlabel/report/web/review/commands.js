/** Commands to the server, one at a time, and the review's state as the last reply gave it. */

import { NO_FILTER } from "../address.js";
import { byId, inlineButton } from "../dom.js";
import { isolated } from "../format.js";
import { CHANGED } from "../listing.js";
import { NONE, Run } from "../run.js";
import { filterBy, go, isDrawing, state, update } from "../state.js";
import { remember, skippedNodes } from "./history.js";
import { NoAnswer, post, Refusal, ServedSource, Stale } from "./server.js";
import { say } from "./status.js";

export const session = {
  /** The server's state of the review, from `ReviewService`. */
  review: null,
  auditing: false,
  precision: 0.9,
};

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
  if (!isSame)
    state.run = Run.withCorrections(data ?? state.run.data, review.classes, review.corrected);
  const renamed = review.former_names.find(([former]) => former === state.view.class);
  if (renamed && state.run.classOf(state.view.class) === NONE)
    go({ class: renamed[1] }, { replace: true });
}

/**
 * Send a command after those before it, draw its reply, and give its outcome.
 *
 * `fields` may be a function, which is called when the command's turn comes and may cancel it by
 * giving null. `working` is shown meanwhile.
 */
export function command(action, fields = {}, working = "") {
  waiting++;
  lastCommand = lastCommand.then(async () => {
    try {
      const own = typeof fields === "function" ? fields() : fields;
      if (own && working) say(working, { working: true });
      return own && (await exchange({ action, ...context(), ...own }));
    } finally {
      waiting--;
    }
  });
  return lastCommand;
}

/** Give what the server must know of this tab. */
function context() {
  const { review, auditing, precision } = session;
  const { version, seen, queue: asked } = review;
  return { version, seen, asked, auditing, precision, skipped: skippedNodes() };
}

async function exchange(request) {
  let outcome;
  try {
    const reply = await post(request);
    outcome = reply.outcome;
    receive(reply);
    if (outcome.step) remember({ step: outcome.step });
    await showNodes(outcome, request);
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
function showNodes({ show: [node] }, request) {
  const { review, auditing } = session;
  if (node == null) return update();
  if (
    request.action === "undo" &&
    !auditing &&
    !state.run.corrected.has(node) &&
    !state.view.record
  ) {
    review.queue = node;
  }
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
