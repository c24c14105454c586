/** The view of the classes: their descriptions, their figures and their surest records. */

import { NO_FILTER } from "./address.js";
import { className, colourOf } from "./classes.js";
import { badge, byId, changeDetector, el, quiet, redraw } from "./dom.js";
import { number, percent } from "./format.js";
import { activated, arrowList } from "./keyboard.js";
import { mention } from "./record.js";
import { filterBy, state } from "./state.js";

const EXAMPLES = 3;
const OPENING = 120;
const HEADS = ["Class", "Records", "Given", "Confidence", "Surest examples"];
const runChanged = changeDetector();

/** Fetch each class's surest records, of those whose label was not given if it has any. */
export async function loadExamples(run, source) {
  const sureness = (node) => (run.isGiven(node) ? -1 : run.records.confidence[node]);
  const surest = run.classes.map(() => []);
  for (let node = 0; node < run.count; node++) {
    for (const index of run.labelsOf(node)) {
      const best = surest[index];
      if (best.length === EXAMPLES && sureness(node) <= sureness(best.at(-1))) continue;
      surest[index] = [...best, node].sort((a, b) => sureness(b) - sureness(a)).slice(0, EXAMPLES);
    }
  }
  const nodes = surest.flat();
  const texts = await source.texts(nodes, OPENING);
  return { surest, openings: new Map(nodes.map((node, at) => [node, texts[at]])) };
}

export function drawClasses(examples) {
  const { run } = state;
  if (!runChanged(run)) return;
  const totals = { nodes: run.totals("nodes"), given: run.totals("given") };
  const most = Math.max(1, ...totals.nodes);
  const rows = run.classOrder().map((index) => classRow(index, totals, most, examples));
  const head = el(
    "tr",
    null,
    HEADS.map((text) => el("th", { scope: "col" }, text)),
  );
  const table = el(
    "table",
    { id: "classes" },
    el("thead", null, head),
    arrowList(el("tbody", null, rows), rows),
  );
  redraw(byId("classes-view"), el("section.card", { ariaLabel: "Classes" }, table));
}

function classRow(index, totals, most, { surest, openings }) {
  const item = state.run.classes[index];
  const list = async () => {
    await filterBy({ ...NO_FILTER, class: item.name });
    byId("search").focus();
  };
  const examples = surest[index].map((node) =>
    mention(node, `example ${index} ${node}`, openings.get(node)),
  );
  for (const example of examples) example.classList.add("tabbable");
  const width = `${(60 * totals.nodes[index]) / most}px`;
  const figure = (head, ...children) => el("td.number", { "data-head": head }, children);
  const row = el(
    "tr",
    { key: `class ${index}` },
    el(
      "td",
      null,
      el(
        "button.plain",
        { onclick: list, tabIndex: -1, title: "List this class" },
        el("b", null, className(index)),
      ),
      item.new && badge("new"),
      item.description && el("div.quiet", { dir: "auto" }, item.description),
      item.description && item.model_written && badge("model-written"),
      state.tools?.classActions(index),
    ),
    figure(
      "Records",
      number(totals.nodes[index]),
      el("div.bar", { style: { width, background: colourOf(index) } }),
    ),
    figure("Given", number(totals.given[index])),
    figure(
      "Confidence",
      percent(item.mean_confidence),
      item.threshold != null && el("div", null, quiet(`chosen from ${percent(item.threshold)}`)),
    ),
    el("td.examples", null, examples),
  );
  return activated(row, list);
}
