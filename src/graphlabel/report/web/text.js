/** Text as it is searched, and the marking of what was found in it. */

import { el } from "./dom.js";

/** Accents, Hebrew and Arabic vowel marks, and invisible characters. */
const IGNORED =
  // biome-ignore lint/suspicious/noMisleadingCharacterClass: The marks are meant one by one.
  /[\u00ad\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u0640\u064b-\u065f\u0670\u200b-\u200f\ufe0f]/g;
const RESPELT = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ" };
const TO_RESPELL = new RegExp(`[${Object.keys(RESPELT).join("")}]`, "g");
const BETWEEN_WORDS = /[^\p{L}\p{N}\p{M}\p{So}+#]+/gu;
const MOST_MARKS = 500;
const WINDOW = 1000;
const EXCERPT = 260;
/** A match within this many characters is in sight in a row that shows the opening. */
const IN_OPENING = 70;
const LEAD = 20;

/** Take the case and the accents out of a text. */
export function fold(text) {
  const plain = text.normalize("NFKD").toLowerCase().replace(IGNORED, "");
  return plain.replace(TO_RESPELL, (letter) => RESPELT[letter]);
}

export const wordsOf = (text) => fold(text).split(BETWEEN_WORDS).filter(Boolean);

/**
 * Give a record's text and id as they are searched, like `searchable` in `search.py`.
 * Case, accents and punctuation are gone, and each word and line end has a space on both sides.
 */
export function searchable(text, id) {
  const lines = fold(`${text}\n${id}`).split("\n");
  return lines.map((line) => ` ${line.replace(BETWEEN_WORDS, " ").trim()} \n`).join("");
}

/** Find where these folded words are in a text, as sorted pairs of a start and an end. */
function spans(text, words) {
  let folded = "";
  const origins = [];
  for (const { 0: piece, index } of text.matchAll(/[ -~]+|./gsu)) {
    const plain = fold(piece);
    const isPlain = piece < "\x7f";
    for (let at = 0; at < plain.length; at++) origins.push(isPlain ? index + at : index);
    folded += plain;
  }
  const found = [];
  for (const word of words) {
    let at = folded.indexOf(word);
    for (let count = 0; at >= 0 && count < MOST_MARKS; count++) {
      const end = at + word.length;
      const isWhole = !/\w/.test(`${folded[at - 1] ?? ""}${folded[end] ?? ""}`);
      // Among other words, a short one such as "a" or "in" is meant as a whole word.
      if (isWhole || word.length > 3 || words.length === 1 || !/\w/.test(word)) {
        found.push([origins[at], origins[end] ?? text.length]);
      }
      at = folded.indexOf(word, end);
    }
  }
  return found.sort((a, b) => a[0] - b[0]);
}

/** Give a text as pieces, with a `mark` element for each of the words in it. */
export function marked(text, words) {
  const pieces = [];
  let done = 0;
  for (const [start, end] of words.length ? spans(text, words) : []) {
    if (end <= done) continue;
    pieces.push(text.slice(done, start), el("mark", null, text.slice(Math.max(start, done), end)));
    done = end;
  }
  return [...pieces, text.slice(done)];
}

/** Find where a folded word first is in a text, without mapping all of a long one. */
function firstPlace(text, word) {
  for (let start = 0; start < text.length; start += WINDOW) {
    const part = text.slice(start, start + 2 * WINDOW);
    if (fold(part).includes(word)) return start + (spans(part, [word])[0]?.[0] ?? 0);
  }
  return 0;
}

const oneLine = (text) => text.toWellFormed().replace(/\s*\n\s*/g, " · ");

/** Give a text's opening, as one line. */
export const opening = (text) => oneLine(text.slice(0, EXCERPT));

/** Show a text's opening in a row, and under it the passage with the first word if that is later. */
export function excerpt(text, words) {
  const place = words.length ? firstPlace(text, words[0]) : 0;
  const part = (kind, shown) => el(kind, { dir: "auto" }, marked(shown, words));
  if (place < IN_OPENING)
    return part(words.length ? "div.clamped.found" : "div.clamped", opening(text));
  const space = text.indexOf(" ", place - LEAD);
  const start = space >= 0 && space < place ? space + 1 : place - LEAD / 2;
  return [
    part("div.line", opening(text)),
    part("div.clamped", `… ${opening(text.slice(start, start + EXCERPT))}`),
  ];
}
