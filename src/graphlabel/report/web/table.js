/** The table of records, a page at a time. */

import { addressOf } from "./address.js";
import { classButton, dot } from "./classes.js";
import { byId, byKey, el, isNarrow, quiet, redraw, userName } from "./dom.js";
import { CERTAIN, chance } from "./format.js";
import { activated, arrowList } from "./keyboard.js";
import { sortOf } from "./listing.js";
import { openRecord } from "./opening.js";
import { PAGE_SIZE, pageOf, pager, tableCaption } from "./paging.js";
import { NONE } from "./run.js";
import { filterBy, go, state } from "./state.js";
import { excerpt } from "./text.js";

const COLUMNS = { id: "Id", text: "Text", class: "Class", confidence: "Confidence", note: "Note" };
/** A row needs only a text's opening, unless it has to show where a search found its words. */
const [OPENING, SEARCHED] = [300, 200_000];

/** Fetch the rows of the view's page. */
export async function loadRows(view, listing, source) {
  const first = PAGE_SIZE * (pageOf(view, listing) - 1);
  const nodes = listing.nodes.slice(first, first + PAGE_SIZE);
  const texts = await source.texts(nodes, listing.words.length ? SEARCHED : OPENING);
  return nodes.map((node, at) => ({ node, text: texts[at] }));
}

export function drawTable(rows) {
  const { tools, record, view } = state;
  const nodes = rows.map((row) => row.node);
  const items = rows.map((row) => tableRow(row, nodes));
  const previewTarget = (event) => preview(event.target.closest("tr"));
  const listeners = {
    onkeyup: (event) => event.key === "Tab" && previewTarget(event),
    onclick: (event) => event.target.matches("input") && previewTarget(event),
  };
  const body = arrowList(el("tbody", listeners, items), items, {
    current: view.record ? items[nodes.indexOf(record?.node)] : null,
    onMove: preview,
    onEdge: turnPage,
  });
  const head = el("tr", null, tools?.selection.headCell(nodes), Object.keys(COLUMNS).map(headCell));
  redraw(
    byId("listing"),
    tableCaption(),
    rows.length > 0 && el("table", { id: "table" }, el("thead", null, head), body),
    pager(),
    tools?.selection.bar(),
  );
}

/** Move the focus to the table: to the row where it last was, or to the first or the last. */
export function focusTable(which = "[tabindex='0']") {
  const row = document.querySelector(`#table tbody > tr${which}`);
  row?.focus();
  return row;
}

/** Show the focused row's record beside the table, so that keys never act on another. */
export function preview(row) {
  if (!row || isNarrow()) return;
  go({ record: state.run.records.id[row.dataset.node] }, { replace: state.view.record !== "" });
}

async function turnPage(step) {
  const { view, listing } = state;
  const page = pageOf(view, listing) + step;
  if (page < 1) return byId("search").focus();
  if (PAGE_SIZE * (page - 1) >= listing.nodes.length) return;
  await go({ page: String(page) });
  preview(focusTable(step > 0 ? ":first-child" : ":last-child"));
}

function headCell(column) {
  const sort = sortOf(state.view);
  const direction = sort.column === column ? sort.direction : 0;
  const onclick = () => filterBy({ sort: direction > 0 ? `-${column}` : column });
  const ariaSort = { 1: "ascending", "-1": "descending" }[direction];
  const button = el("button.plain", { onclick, key: `sort ${column}` }, COLUMNS[column]);
  return el(`th.${column}-cell`, { scope: "col", ariaSort }, button);
}

function tableRow({ node, text }, nodes) {
  const { run, listing, record, tools } = state;
  const id = run.records.id[node];
  const key = `row ${node}`;
  const open = (event) => {
    byKey(key).focus();
    openRecord(id, { focus: event.type === "keydown" });
  };
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    open(event);
  };
  const link = el(
    "a",
    { href: addressOf({ record: id }), title: id, tabIndex: -1, onclick },
    userName(id),
  );
  const row = el(
    "tr",
    { key, "data-node": node, ariaCurrent: record?.node === node ? "true" : null },
    tools?.selection.cell(node, nodes),
    el("td.id-cell", null, el("div.clamped", null, link)),
    el("td.text-cell", null, excerpt(text, listing.words)),
    el("td.class-cell", null, labelCell(node)),
    confidenceCell(node),
    el("td.note-cell", null, noteCell(node)),
  );
  return activated(row, open);
}

function labelCell(node) {
  const { run } = state;
  const classes = run.labelsOf(node);
  if (classes.length) return classes.map((index) => classButton(index, { tabIndex: -1 }));
  const guess = run.classes[run.records.guess[node]].name;
  return [
    el("span.class", null, dot(NONE), el("i", null, "blank")),
    el("div.quiet", null, "best guess: ", userName(guess)),
  ];
}

function confidenceCell(node) {
  const { run } = state;
  const value = run.records.confidence[node];
  const source = run.corrected.has(node)
    ? "corrected"
    : run.records.sources[run.records.source[node]];
  if (run.isGiven(node)) return el("td.confidence-cell", null, quiet(source));
  const title = `${(100 * value) / CERTAIN}%`;
  return el("td.confidence-cell", { title }, chance(value), source === "llm" && quiet(" LLM"));
}

function noteCell(node) {
  const { run } = state;
  const { notes, note } = run.records;
  const line = (...children) => el("div", null, children);
  const was = run.before.get(node);
  return [
    note[node] !== NONE && line(notes[note[node]]),
    was != null && line(quiet("was ", userName(was || "blank"))),
  ];
}
