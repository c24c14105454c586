/** What the page shows, and the one way to change it. */

import { addressOf, readAddress } from "./address.js";

/**
 * @typedef {object} Source The part of a run that is fetched as it is needed.
 * @property {(nodes: number[] | null, most?: number) => Promise<string[]>} texts
 * @property {(node: number) => Promise<object>} details One record's row of `Details`.
 * @property {(words: string[], misses: number, located: object[]) => Promise<object>} find
 * @property {(node: number) => boolean} isCut Whether only the opening of a text is held.
 * @property {string} limits What the source lacks, as sentences, or nothing.
 */

export const state = {
  /** @type {import("./run.js").Run} */
  run: null,
  /** @type {Source} */
  source: null,
  /** What a review adds to the page. A report has none of it. */
  tools: null,
  view: readAddress(),
  /** The table's records, from `listing.js`. */
  listing: null,
  /** The record that is on screen in the panel, from `record.js`, if there is one. */
  record: null,
  /** The records that are ticked in the table. */
  selected: new Set(),
};

let draw = null;
let drawing = null;
let isBehind = false;

/** Name the function that fetches what the view needs, and then draws it. */
export function drawWith(drawer) {
  draw = drawer;
}

/** Draw the page again. Calls that come meanwhile share one further drawing. */
export function update() {
  isBehind = true;
  drawing ??= (async () => {
    await null;
    try {
      while (isBehind) {
        isBehind = false;
        await draw(() => isBehind);
      }
    } finally {
      drawing = null;
    }
  })();
  return drawing;
}

export const isDrawing = () => drawing !== null;

/** Change parts of the view. With `replace`, the browser's Back button skips the change. */
export function go(changes, { replace = false } = {}) {
  const before = addressOf(state.view);
  state.view = { ...state.view, ...changes };
  const drawn = update();
  const address = addressOf(state.view);
  if (address !== before) history[replace ? "replaceState" : "pushState"](null, "", address);
  return drawn;
}

/** Change parts of the filter, and show the first page of the table. */
export const filterBy = (changes, options) => go({ view: "", page: "", ...changes }, options);
