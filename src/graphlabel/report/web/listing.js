/** The records that the view's filter lets through, in the view's order. */

import { filterKey } from "./address.js";
import { CERTAIN } from "./format.js";
import { NONE } from "./run.js";
import { search, sortedBy } from "./search.js";
import { fold } from "./text.js";

export const BINS = 10;
/** These are values of the filter's `source` and `note`, beside those of labels.csv. */
export const [BLANK, CORRECTED, CHANGED, ANY_NOTE] = ["blank", "corrected", "changed", "any"];
const SORTED_OPENING = 40;

/** What is slow to work out, for each version of a run's data. */
const remembered = new WeakMap();

async function remember(run, slot, key, compute) {
  if (!remembered.has(run.data)) remembered.set(run.data, {});
  const slots = remembered.get(run.data);
  if (slots[slot]?.key !== key) slots[slot] = { key, value: await compute() };
  return slots[slot].value;
}

/** Give the column by which the view is sorted, or `match` for the search's ranking. */
export function sortOf(view) {
  const column = view.sort.replace(/^-/, "");
  if (column in SORT_KEYS) return { column, direction: view.sort.startsWith("-") ? -1 : 1 };
  return { column: view.q.trim() ? "match" : "confidence", direction: 1 };
}

/**
 * List the view's records. Rows do not jump while they are corrected: an `earlier` listing of the
 * same view keeps its rows, and `isOutdated` if the filter would now give others.
 */
export async function listRecords(view, run, source, earlier) {
  const key = filterKey(view) + view.sort;
  const isSameView = earlier?.key === key && earlier.run.data === run.data;
  if (isSameView && earlier.run === run) return earlier;

  const query = view.q.trim();
  const found = query && (await remember(run, "search", query, () => search(query, run, source)));
  const tests = await filterTests(view, run, source);
  const listing = filtered(found ? found.nodes : null, view, run, tests);
  Object.assign(listing, { key, run, words: found?.words ?? [], isLoose: Boolean(found?.isLoose) });
  if (isSameView) {
    const shown = new Uint8Array(run.count);
    for (const node of earlier.nodes) shown[node] = 1;
    const isOutdated =
      listing.nodes.length !== earlier.nodes.length || !listing.nodes.every((node) => shown[node]);
    return { ...listing, nodes: earlier.nodes, isOutdated };
  }
  const { column, direction } = sortOf(view);
  if (column !== "match") {
    const keyOf = await SORT_KEYS[column](run, source);
    listing.nodes = sortedBy(listing.nodes, (node) => direction * keyOf(node));
  }
  return listing;
}

/** Make a test for each part of the filter but the class and the confidence. */
async function filterTests(view, run, source) {
  const { records } = run;
  const is = (column, names, name) => {
    const code = names.indexOf(name);
    return (node) => code !== NONE && column[node] === code;
  };
  const special = {
    [BLANK]: (node) => records.label[node] === NONE,
    [CORRECTED]: (node) => run.corrected.has(node),
    [CHANGED]: (node) => run.before.has(node),
    [ANY_NOTE]: (node) => records.note[node] !== NONE,
  };
  const tests = [];
  for (const [part, names] of [
    ["source", records.sources],
    ["note", records.notes],
  ]) {
    const name = view[part];
    if (name)
      tests.push(Object.hasOwn(special, name) ? special[name] : is(records[part], names, name));
  }
  if (view.near) {
    const node = run.nodeOf(view.near);
    const neighbours = new Set(node === NONE ? [] : (await source.details(node)).neighbours);
    tests.push((other) => neighbours.has(other));
  }
  return tests;
}

/** Give the view's range of confidence. It includes its upper end only if that is certainty. */
export function confidenceRange(view) {
  const bound = (typed, usual) =>
    typed === "" || Number.isNaN(Number(typed))
      ? usual
      : Math.round((Number(typed) * CERTAIN) / 100);
  const high = bound(view.max, CERTAIN);
  return [bound(view.min, 0), high >= CERTAIN ? Infinity : high];
}

/**
 * Apply the filter to the candidates, or to all records. The `histogram` counts the records that
 * pass all but the range of confidence, and `blanks` those with the class only as their best guess.
 */
function filtered(candidates, view, run, tests) {
  const { confidence, label, guess } = run.records;
  const [low, high] = confidenceRange(view);
  const index = run.classOf(view.class);
  const [hasClass, within] = [run.hasClass(index), run.subtree(index)];
  const listing = { nodes: [], histogram: new Array(BINS).fill(0), blanks: 0, isOutdated: false };
  for (let at = 0; at < (candidates?.length ?? run.count); at++) {
    const node = candidates ? candidates[at] : at;
    if (!tests.every((test) => test(node))) continue;
    const isInRange = confidence[node] >= low && confidence[node] < high;
    if (view.class && !hasClass(node)) {
      if (label[node] !== NONE || !within[guess[node]]) continue;
      if (view.source !== BLANK) {
        listing.blanks += isInRange;
        continue;
      }
    }
    listing.histogram[Math.min(Math.floor((BINS * confidence[node]) / CERTAIN), BINS - 1)]++;
    if (isInRange) listing.nodes.push(node);
  }
  return listing;
}

/** Give each string's place in alphabetical order, in which numbers count by their value. */
function ranks(strings) {
  const keys = strings.map((text) =>
    fold(text).replace(/\d+/g, (digits) => `${digits.length + 10}${digits}`),
  );
  const order = [...keys.keys()].sort((a, b) =>
    keys[a] < keys[b] ? -1 : keys[a] > keys[b] ? 1 : 0,
  );
  const places = new Int32Array(keys.length);
  for (let place = 0; place < order.length; place++) places[order[place]] = place;
  return places;
}

/** Sort by the names behind a column's codes, with the records that have none at the end. */
function byName(column, names) {
  const places = ranks(names);
  return (node) => places[column[node]] ?? names.length;
}

async function byStrings(run, slot, strings) {
  const places = await remember(run, slot, "", async () => ranks(await strings()));
  return (node) => places[node];
}

/** For each column, how to make the function that gives a record's key. */
const SORT_KEYS = {
  __proto__: null,
  id: (run) => byStrings(run, "ids", () => run.records.id),
  text: (run, source) => byStrings(run, "texts", () => source.texts(null, SORTED_OPENING)),
  class: (run) =>
    byName(
      run.records.label,
      run.classes.map((item) => item.name),
    ),
  confidence: (run) => (node) => run.records.confidence[node],
  note: (run) => byName(run.records.note, run.records.notes),
};
