/** The panel, which shows one record with its whole text, its evidence and the records near it. */

import { addressOf, NO_FILTER } from "./address.js";
import { classButton, dot } from "./classes.js";
import {
  byId,
  changeDetector,
  el,
  facts,
  inlineButton,
  isNarrow,
  quiet,
  redraw,
  userName,
} from "./dom.js";
import { chance, counted, number } from "./format.js";
import { arrowList } from "./keyboard.js";
import { showOnMap } from "./map.js";
import { closeRecord, openRecord } from "./opening.js";
import { NONE } from "./run.js";
import { filterBy, go, state, update } from "./state.js";
import { excerpt, marked, opening } from "./text.js";

const NONE_OF_THESE = -2;
const OPENING = 200;
const NEIGHBOURS_AT_A_TIME = 10;
const recordChanged = changeDetector();
const textChanged = changeDetector();
/** The record whose list of neighbours was made longer, and its length. */
let expanded = { node: NONE, length: 0 };
let textBox = null;
let hasNewText = false;

/** Fetch what the panel shows of a record. */
export async function loadRecord(node, run, source) {
  if (node == null || node === NONE) return null;
  const [details, [text]] = await Promise.all([source.details(node), source.texts([node])]);
  const length = expanded.node === node ? expanded.length : NEIGHBOURS_AT_A_TIME;
  const neighbours = details.neighbours.slice(0, length);
  const held = [...details.supporters, ...neighbours].filter((other) => other < run.count);
  const texts = await source.texts(held, OPENING);
  const openings = new Map(held.map((other, at) => [other, texts[at]]));
  return { node, id: run.records.id[node], text, details, neighbours, openings };
}

export function drawPanel() {
  const { record, view, tools } = state;
  const panel = byId("panel");
  const scrolled = textBox?.scrollTop;
  panel.classList.toggle("opened", view.record !== "");
  redraw(panel, tools?.panelTop(), record ? recordParts(record) : withoutRecord());
  if (recordChanged(record?.node)) panel.scrollTop = 0;
  if (!record) return;
  const firstMark = textBox.querySelector("mark")?.offsetTop ?? 0;
  textBox.scrollTop = hasNewText ? firstMark - textBox.clientHeight / 2 : scrolled;
}

const closeButton = () =>
  el("button", { onclick: closeRecord, key: "close" }, el("kbd", null, "Esc"), "Close");

function withoutRecord() {
  const { run, view, tools, source } = state;
  if (view.record) {
    const missing = el(
      "p",
      null,
      "No record here has the id ",
      userName(view.record),
      ". ",
      source.limits,
    );
    return [missing, closeButton()];
  }
  if (tools) return tools.nothingAsked();
  const notes = Object.entries(run.summary.notes).map(([note, count]) =>
    el(
      "li",
      null,
      inlineButton(note, () => filterBy({ ...NO_FILTER, note })),
      quiet(` ${number(count)}`),
    ),
  );
  return [
    el("p.quiet", null, "Pick a record, in the table or on the map, to see its text and evidence."),
    notes.length > 0 && [el("h3", null, "Worth checking"), el("ul", null, notes)],
  ];
}

function recordParts(record) {
  const { view, listing, tools, source } = state;
  const { node, id, text } = record;
  const words = view.record ? listing.words : [];
  hasNewText = textChanged(id, text, words.join(" "));
  if (hasNewText) textBox = el("p.text", { dir: "auto", key: "text" }, marked(text, words));
  const onMap = async () => {
    await go({ view: "", ...(isNarrow() && { record: "" }) });
    showOnMap(node);
  };
  return el(
    "article",
    { id: "detail" },
    el(
      "div.heading",
      null,
      el(
        "h2",
        { id: "current" },
        el("a", { href: addressOf({ ...view, record: id }), key: "id" }, userName(id)),
      ),
      inlineButton("on the map", onMap),
      view.record !== "" && closeButton(),
    ),
    textBox,
    source.isCut(node) && el("p.limits", null, "This report holds only the opening of this text."),
    evidence(record),
    tools?.recordActions(record),
    mentions("Supported by", record.details.supporters, record),
    neighbours(record),
  );
}

function evidence({ node, details }) {
  const { run } = state;
  const { guess, confidence, source, sources, label, note, notes } = run.data.records;
  const line = (index, figure) =>
    el("div.verdict", null, classButton(index, { tabIndex: -1 }), el("span.figure", null, figure));
  const withChances = (pairs) => pairs.map(([index, value]) => line(index, chance(value)));
  const guessed = details.guess ?? [[guess[node], confidence[node]]];
  const wasGiven = sources[source[node]] === "given";
  const own = run.labelsOf(node);
  const origin = run.corrected.has(node) ? "your correction" : "given";
  const isWhole =
    !run.isGiven(node) &&
    own.includes(guess[node]) &&
    (!run.summary.several || own.length === guessed.length);
  const written = run.isGiven(node)
    ? own.map((index) => line(index, origin))
    : withChances(isWhole ? guessed : guessed.filter(([index]) => own.includes(index)));
  const said = details.answer.map((index) =>
    index === NONE_OF_THESE ? "None of these" : line(index),
  );
  const before = run.before.get(node);
  return facts([
    [run.summary.several ? "Labels" : "Label", own.length ? written : el("i", null, "left blank")],
    ["Best guess", !isWhole && !wasGiven && withChances(guessed)],
    ["Given as", wasGiven && run.isPending(node) && line(label[node])],
    [wasGiven ? "If withheld" : "Runner-up", withChances(details.other)],
    ["LLM's answer", said],
    ["Before the refit", before != null && userName(before || "blank")],
    ["Note", notes[note[node]]],
  ]);
}

/** List other records, by their openings. */
function mentions(title, nodes, record) {
  if (!nodes.length) return null;
  const items = nodes.map((node) =>
    mention(node, `${title[0]} ${node}`, record.openings.get(node)),
  );
  return [
    el("h3", null, title),
    arrowList(el("div.mentions", { role: "group", ariaLabel: title }, items), items),
  ];
}

/** A line for a record, which opens it. A prediction's saved node is shown whole instead. */
export function mention(node, key, text) {
  const { run } = state;
  if (node >= run.count) return savedNode(node - run.count, key);
  const id = run.records.id[node];
  const title = `${id}: ${run.labelText(run.labelsOf(node)) || "blank"}`;
  return el(
    "button.mention",
    { key, title, onclick: () => openRecord(id) },
    dot(run.records.label[node]),
    el("span.line", { dir: "auto" }, text ? opening(text) : id),
  );
}

function savedNode(at, key) {
  const { run } = state;
  const { id, text, label } = run.data.saved;
  return el(
    "div.mention",
    { key },
    dot(run.classOf(label[at].split("; ")[0])),
    el(
      "div",
      null,
      excerpt(text[at], []),
      quiet(userName(id[at]), " in the saved run", label[at] && [": ", userName(label[at])]),
    ),
  );
}

function neighbours(record) {
  const { node, id, details } = record;
  const [shown, held] = [record.neighbours.length, details.neighbours.length];
  if (!details.degree) return null;
  const title = `Neighbours (${number(details.degree)})`;
  const more = () => {
    expanded = { node, length: 5 * shown };
    update();
  };
  const list = async () => {
    await filterBy({ ...NO_FILTER, near: id, ...(isNarrow() && { record: "" }) });
    byId("records").scrollIntoView();
  };
  return [
    mentions(title, record.neighbours, record) ?? el("h3", null, title),
    el(
      "p.row",
      null,
      shown < held && [quiet(`${number(shown)} are shown.`), inlineButton("Show more", more)],
      details.neighbours.some((other) => other < state.run.count) &&
        inlineButton("List in the table", list),
      held < details.degree &&
        quiet(`This report lacks ${counted(details.degree - held, "neighbour")}.`),
    ),
  ];
}
