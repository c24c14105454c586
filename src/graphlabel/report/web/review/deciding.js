/** The choices under the panel's record. They act on that record, and only while it is on screen. */

import { className } from "../classes.js";
import { byId, changeDetector, el, redraw, userName } from "../dom.js";
import { counted, isolated } from "../format.js";
import { arrowList } from "../keyboard.js";
import { state } from "../state.js";
import { excerpt } from "../text.js";
import { asShown, command, isBusy, session, settled } from "./commands.js";
import { remember, skippedNodes } from "./history.js";
import { keyButton } from "./key_button.js";
import { pickClass } from "./picker.js";
import { say, sayIgnored } from "./status.js";

const KEYS = 9;
const LINE_HEIGHT = 18;
const shownChanged = changeDetector();
const ticksChanged = changeDetector();
/** When the panel's record, or its choices, last changed. */
let shownAt = 0;
/** The version of the run, and of its log, that the panel shows. */
let shown = null;
/** With several labels a record, the classes that are ticked for the panel's. */
let ticks = new Set();

/** Give the record that the queue or the audit asks about. */
export const askedRecord = () => session.review[session.auditing ? "sample" : "queue"];

/** What the panel says when there is no record left to ask about. */
export function nothingAsked() {
  const skipped = session.auditing ? 0 : skippedNodes().length;
  const but = skipped ? `, but for the ${counted(skipped, "record")} that you skipped` : "";
  return el("p", null, `Nothing is left to check${but}.`);
}

/** Note what has just been drawn. */
export function noteShown() {
  shown = asShown();
  if (!shownChanged(state.record?.node, shown.version)) return;
  shownAt = performance.now();
  // On a narrow screen, the choice that was just clicked may lie far below the next record's text.
  if (state.record && byId("panel").contains(document.activeElement) && !isInView())
    byId("panel").scrollIntoView();
}

/** Whether the panel's record can be told by what is on screen: its id, or a line of its text. */
function isInView() {
  const panel = byId("panel").getBoundingClientRect();
  const top = Math.max(0, panel.top, byId("current").getBoundingClientRect().top);
  const text = byId("detail").querySelector(".text").getBoundingClientRect();
  return Math.min(text.bottom, byId("desk").getBoundingClientRect().top) - top >= LINE_HEIGHT;
}

/** Give the classes that the panel shows as the record's: the user's, or else the best guess. */
function proposed({ node, details }) {
  const { run } = state;
  if (run.isGiven(node)) return run.labelsOf(node);
  return run.summary.several ? details.guess.map(([index]) => index) : [run.records.guess[node]];
}

/** List the classes that the keys stand for. */
function choicesOf(record) {
  const own = proposed(record);
  return [...new Set([...own, ...record.details.choices])].slice(0, Math.max(KEYS, own.length));
}

const canSkip = () => !state.view.record && !session.auditing;

/** Make an action that is done only if the user had the panel's record before their eyes. */
function ifSeen(act) {
  return (event) => {
    if (isBusy() || event.timeStamp < shownAt || shown.version !== session.review.version) {
      return sayIgnored("The page was still busy, so that was ignored.");
    }
    if (!state.record) return;
    if (event.type === "click" || isInView()) return act(state.record);
    byId("panel").scrollTop = 0;
    byId("panel").scrollIntoView();
    return sayIgnored("The record was out of view, so that was ignored.");
  };
}

const save = (node, label, when = shown) => command("relabel", { nodes: [node], label, ...when });

const choose = (rank) =>
  ifSeen((record) => {
    const index = choicesOf(record)[rank];
    if (index == null) return;
    if (!state.run.summary.several) return save(record.node, state.run.classes[index].name);
    if (!ticks.delete(index)) ticks.add(index);
    redraw(byId("choices"), choiceButtons(record));
  });

const saveTicks = ifSeen((record) => {
  if (ticks.size) save(record.node, state.run.labelText([...ticks]));
  else say("Tick a class first, by its number.");
});

const skip = ifSeen(async ({ id }) => {
  if (session.auditing && !state.view.record)
    return say("An audit skips nothing, as that would bias it.");
  if (!canSkip()) return say("Only the queue's record can be skipped. Escape returns to it.");
  remember({ skipped: id });
  if (!(await command("state")).failed) say(isolated(`Skipped ${id}.`));
});

/**
 * Open the class picker. It opens at once even if the page is busy, so that what is typed next is
 * never taken for keys. It names its record as soon as that is known, and saves nothing before.
 */
async function pickOther() {
  if (!isBusy() && !state.record) return;
  const about = el("div.about", null, "…");
  const likeliest = [];
  const ticked = state.run.summary.several ? new Set() : null;
  let target = null;
  const submit = (label) =>
    target
      ? save(target.node, label, target.when)
      : { failed: true, message: "No record is on screen yet." };
  const title = ticked ? "Pick the record's classes" : "Pick the record's class";
  const picker = pickClass({ title, about, submit, ticked, likeliest, mayAdd: true });
  if (isBusy()) await settled();
  const { record, run } = state;
  if (!record) return;
  target = { node: record.node, when: shown };
  redraw(about, el("b", null, userName(record.id)), excerpt(record.text, []));
  likeliest.push(...choicesOf(record).map((index) => run.classes[index].name));
  for (const index of ticked ? ticks : []) ticked.add(run.classes[index].name);
  picker.refresh();
}

/** Give what a key does to the panel's record, if anything. */
export function recordKey(key) {
  if (/^[1-9]$/.test(key)) return choose(key - 1);
  return { a: state.run.summary.several ? saveTicks : choose(0), o: pickOther, s: skip }[key];
}

export function recordActions(record) {
  if (ticksChanged(record.node, state.run)) ticks = new Set(proposed(record));
  return el("div", { id: "choices" }, choiceButtons(record));
}

function choiceButtons(record) {
  const { several } = state.run.summary;
  const choices = choicesOf(record).map((index, rank) => {
    const key = rank < KEYS ? String(rank + 1) : "";
    if (several)
      return keyButton(key, className(index), choose(rank), {
        ariaPressed: String(ticks.has(index)),
      });
    return rank
      ? keyButton(key, className(index), choose(rank))
      : keyButton("A", ["Accept ", className(index)], choose(0));
  });
  const buttons = [
    several ? keyButton("A", "Save these", saveTicks) : choices.shift(),
    keyButton("O", "Other…", pickOther),
    canSkip() && keyButton("S", "Skip", skip),
    ...choices,
  ].filter(Boolean);
  return arrowList(el("div.choices", { role: "group", ariaLabel: "Choices" }, buttons), buttons);
}
