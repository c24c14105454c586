/** The `Source` of a report, which holds its texts and details in the page itself. */

import { number } from "../format.js";
import { rowAt } from "../lists.js";
import { searchable } from "../text.js";

const PREPARED_AT_A_TIME = 500;

export class HeldSource {
  #data;
  #cut;
  #searched = [];

  constructor(data) {
    this.#data = data;
    this.#cut = new Set(data.texts.cut);
    this.limits = limitsOf(data);
  }

  isCut(node) {
    return this.#cut.has(node);
  }

  async texts(nodes, most = Infinity) {
    const { text } = this.#data.texts;
    return (nodes?.map((node) => text[node]) ?? text).map((whole) => whole.slice(0, most));
  }

  async details(node) {
    return rowAt(this.#data.details, node);
  }

  /** Do what `TextSearch.find` does for a review. */
  async find(words, misses, located) {
    const texts = this.#searchedUpTo(Infinity);
    const nodes = [];
    for (let node = 0; node < texts.length; node++) {
      let missed = 0;
      if (words.every((word) => texts[node].includes(word) || ++missed <= misses)) nodes.push(node);
    }
    const locate = ({ string, at_start: atStart }) =>
      nodes.map((node) =>
        atStart ? texts[node].startsWith(string) - 1 : texts[node].indexOf(string),
      );
    return { nodes, positions: located.map(locate) };
  }

  /** Get the texts ready for the first search, a few at a time so that the page stays alive. */
  prepare() {
    const done = this.#searchedUpTo(this.#searched.length + PREPARED_AT_A_TIME).length;
    if (done < this.#data.records.id.length) setTimeout(() => this.prepare());
  }

  #searchedUpTo(count) {
    const { records, texts } = this.#data;
    for (let node = this.#searched.length; node < Math.min(count, records.id.length); node++) {
      this.#searched.push(searchable(texts.text[node], records.id[node]));
    }
    return this.#searched;
  }
}

function limitsOf({ summary, records, texts }) {
  const held = [
    records.id.length < summary.count &&
      `${number(records.id.length)} of the run's ${number(summary.count)} records`,
    texts.cut.length > 0 && `only the first ${number(texts.cap)} characters of a text`,
  ].filter(Boolean);
  return held.length
    ? `This report holds ${held.join(", and ")}. To list and search everything, run graphlabel review.`
    : "";
}
