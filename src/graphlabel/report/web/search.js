/** Ranked search. The source only locates strings, so a report and a review rank alike. */

import { NONE } from "./run.js";
import { wordsOf } from "./text.js";

const MOST_WORDS = 24;
/** If no record has every word, one that lacks up to this share of them will do. */
const MISSING_SHARE = 0.4;
/** What it is worth if the query is a text's first line, is a phrase in it, or is whole words. */
const WORTH = { title: 8, phrase: 2, words: 2.5 };
/** A match this many characters into a text counts for three quarters of one at its start. */
const EARLY = 80;

/**
 * Find the records that have a query's words, with the best first: that with the query as its id,
 * then as its title, then as a phrase, and then with the most whole words. Earlier is better.
 *
 * The result has the `nodes`, the `words` with the longest first, and whether it `isLoose`.
 */
export async function search(query, run, source) {
  const typed = wordsOf(query);
  const words = [...new Set(typed)].sort((a, b) => b.length - a.length).slice(0, MOST_WORDS);
  const phrase = wordsOf(query.trim().split("\n")[0]).join(" ");
  // Among others, a word of one or two letters says nothing that the phrase does not.
  const telling = words.filter((word) => word.length > 2 || words.length === 1);
  const located = [
    { string: ` ${phrase} \n`, at_start: true, worth: WORTH.title },
    { string: ` ${phrase}`, at_start: false, worth: WORTH.phrase },
    ...telling.map((word) => ({
      string: ` ${word} `,
      at_start: false,
      worth: WORTH.words / telling.length,
    })),
  ];

  const exact = run.nodeOf(query.trim());
  let found = words.length ? await source.find(words, 0, located) : { nodes: [], positions: [] };
  const misses = Math.floor(MISSING_SHARE * words.length);
  const isLoose = !found.nodes.length && exact === NONE && misses > 0;
  if (isLoose) found = await source.find(words, misses, located);

  const nodes = ranked(found, located).filter((node) => node !== exact);
  return { nodes: exact === NONE ? nodes : [exact].concat(nodes), words, isLoose };
}

function ranked({ nodes, positions }, located) {
  const scores = new Float64Array(nodes.length);
  for (const [kind, places] of positions.entries()) {
    const { worth } = located[kind];
    for (let at = 0; at < places.length; at++) {
      if (places[at] >= 0) scores[at] += worth * (0.5 + (0.5 * EARLY) / (EARLY + places[at]));
    }
  }
  return sortedBy(nodes, (_, at) => -Math.round(1000 * scores[at]));
}

/** Sort items by a whole-number key, keeping the order of equals. It is quick for millions. */
export function sortedBy(items, key) {
  const count = items.length;
  const packed = new Float64Array(count);
  for (let at = 0; at < count; at++) packed[at] = key(items[at], at) * count + at;
  packed.sort();
  const sorted = new Array(count);
  for (let at = 0; at < count; at++) sorted[at] = items[((packed[at] % count) + count) % count];
  return sorted;
}
