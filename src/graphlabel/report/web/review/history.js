/**
 * What this tab has done and may undo, oldest first. An entry has the `step` of the log that it
 * added, or the id of the record that it `skipped`. One with neither is a change that was never
 * answered. The history outlasts a reload of the tab.
 */

import { state } from "../state.js";

const KEY = `history ${location.pathname}`;
const entries = JSON.parse(sessionStorage.getItem(KEY)) ?? [];
const save = () => sessionStorage.setItem(KEY, JSON.stringify(entries));

export const lastEntry = () => entries.at(-1);

export function remember(entry) {
  entries.push(entry);
  save();
  return entry;
}

export function forget(entry) {
  entries.splice(entries.lastIndexOf(entry), 1);
  save();
}

export function skippedNodes() {
  const skipped = new Set(entries.map((entry) => entry.skipped).filter((id) => id != null));
  const nodes = [];
  if (skipped.size)
    state.run.records.id.forEach((id, node) => void (skipped.has(id) && nodes.push(node)));
  return nodes;
}
