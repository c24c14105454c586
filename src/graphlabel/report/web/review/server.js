/** Requests to the review's server, and the `Source` that reads a run through them. */

import { rowAt } from "../lists.js";

const MOST_REMEMBERED = 20;

/** The server gave no answer, so what became of the request is not known. */
export class NoAnswer extends Error {}
/** The server answered that it did nothing. */
export class Refusal extends Error {}
/** The server has another version of the run than this tab. */
export class Stale extends Error {}

export async function post(request) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" } };
  let response;
  let text;
  try {
    response = await fetch(location.pathname, { ...options, body: JSON.stringify(request) });
    text = await response.text();
  } catch {
    throw new NoAnswer();
  }
  if (!response.ok) throw new Refusal(text);
  return JSON.parse(text);
}

/** The texts and details of one version of a run. It remembers the latest answers. */
export class ServedSource {
  limits = "";
  #version;
  #answers = new Map();

  constructor(version) {
    this.#version = version;
  }

  isCut() {
    return false;
  }

  async texts(nodes, most = null) {
    return nodes?.length === 0 ? [] : this.#ask({ action: "texts", nodes, most });
  }

  async details(node) {
    return rowAt(await this.#ask({ action: "details", node }), 0);
  }

  find(words, misses, located) {
    return this.#fetch({ action: "find", words, misses, located });
  }

  async #ask(question) {
    const key = JSON.stringify(question);
    const answer = this.#answers.get(key) ?? (await this.#fetch(question));
    this.#answers.delete(key);
    this.#answers.set(key, answer);
    if (this.#answers.size > MOST_REMEMBERED)
      this.#answers.delete(this.#answers.keys().next().value);
    return answer;
  }

  async #fetch(question) {
    const answer = await post({ ...question, version: this.#version });
    if (answer === null) throw new Stale();
    return answer;
  }
}
