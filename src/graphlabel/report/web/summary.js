/** The run as a whole: the figures in the header, and the view of its findings and its spending. */

import { addressOf } from "./address.js";
import { byId, changeDetector, el, facts, redraw } from "./dom.js";
import { isolated, number, percent } from "./format.js";
import { arrowList } from "./keyboard.js";
import { go, state } from "./state.js";

const VIEWS = { records: "Records", classes: "Classes", run: "Run" };
const dataChanged = changeDetector();

export const viewName = (view) => (Object.hasOwn(VIEWS, view.view) ? view.view : "records");

export function showView(shown) {
  for (const name of Object.keys(VIEWS)) byId(`${name}-view`).hidden = name !== shown;
}

export function drawSummary() {
  const { run, view } = state;
  showView(viewName(view));
  const links = Object.entries(VIEWS).map(([name, text]) => {
    const changes = { view: name === "records" ? "" : name };
    const onclick = (event) => {
      event.preventDefault();
      go(changes);
    };
    const isShown = name === viewName(view);
    const href = addressOf({ ...view, ...changes });
    return el(
      "a",
      { href, onclick, key: `view ${name}`, ariaCurrent: isShown ? "page" : null },
      text,
    );
  });
  const current = links.find((link) => link.ariaCurrent);
  redraw(byId("views"), arrowList(el("div", null, links), links, { current }));
  if (!dataChanged(run.data, run.classes.length)) return;
  redraw(byId("figures"), figures({ ...run.summary, classes: run.classes }));
  redraw(byId("run-view"), cards(run.summary));
}

function figures({ count, blank, classes, mean_confidence: confidence, checked, usage }) {
  const figure = (value, name) => el("li", null, el("b", null, value), ` ${name}`);
  const found = classes.filter((item) => item.new).length;
  const cached = usage.cached_calls === usage.llm_calls ? "all" : number(usage.cached_calls);
  return [
    figure(number(count), blank ? `records, ${number(blank)} left blank` : "records"),
    figure(number(classes.length), found ? `classes, ${number(found)} new` : "classes"),
    confidence != null && figure(percent(confidence), "mean confidence"),
    checked.cv_accuracy != null && figure(percent(checked.cv_accuracy), "cross-validated"),
    checked.cv_micro_f1 != null &&
      figure(percent(checked.cv_micro_f1), "micro-F1, cross-validated"),
    usage.llm_calls > 0 &&
      figure(
        number(usage.llm_calls),
        `LLM questions${usage.cached_calls ? `, ${cached} cached` : ""}`,
      ),
  ];
}

function cards({ method, edges, sources, blank, notes, findings, spending }) {
  const card = (title, pairs) =>
    el(
      "section.card",
      null,
      el("h2", null, title),
      facts(pairs.map(([term, text]) => [term, isolated(text)])),
    );
  const labels = ["given", "llm", "inferred"].map(
    (source) => `${number(sources[source] ?? 0)} ${source}`,
  );
  if (blank) labels.push(`${number(blank)} left blank`);
  const noted = Object.entries(notes).map(([note, count]) => `${note} (${number(count)})`);
  return [
    card("What was found", [
      ["Method", `${method}${edges == null ? "" : `, over ${number(edges)} edges`}`],
      ["Labels", labels.join(", ")],
      ["Notes", noted.join(", ")],
      ...Object.entries(findings),
    ]),
    card("What was spent", Object.entries(spending)),
  ];
}
