/** The map's legend. Pointing at a class highlights it, and a click filters by it. */

import { className } from "./classes.js";
import { badge, byId, changeDetector, el, quiet, redraw } from "./dom.js";
import { number } from "./format.js";
import { arrowList } from "./keyboard.js";
import { BLANK } from "./listing.js";
import { highlightClass } from "./map.js";
import { NONE } from "./run.js";
import { filterBy, state } from "./state.js";
import { fold } from "./text.js";

/** With more classes than this, the legend has a box to find one. */
const FEW = 12;
const changed = changeDetector();
const list = el("div.entries");
const finder = el("input", {
  type: "search",
  dir: "auto",
  ariaLabel: "Find a class",
  placeholder: "Find a class",
  oninput: drawLegend,
  onkeydown(event) {
    if (event.key !== "ArrowDown" && event.key !== "Enter") return;
    event.preventDefault();
    list.querySelector("button")?.[event.key === "Enter" ? "click" : "focus"]();
  },
});

export function makeLegend() {
  byId("legend").append(finder, list);
}

export function drawLegend() {
  const { run, view } = state;
  if (!changed(run, view.class, view.source, finder.value)) return;
  finder.hidden = run.classes.length <= FEW && !finder.value;
  const totals = run.totals("nodes");
  const plain = (text) => fold(text).replaceAll("_", " ");
  const wanted = plain(finder.value.trim());
  const shown = run.classOrder().filter((index) => plain(run.classes[index].name).includes(wanted));
  const items = shown.map((index) => classEntry(index, totals[index], wanted !== ""));
  const blanks =
    run.summary.blank && run.count === run.summary.count
      ? run.records.label.filter((label) => label === NONE).length
      : run.summary.blank;
  if (blanks && !wanted)
    items.push(entry(NONE, className(NONE, "left blank"), blanks, "source", BLANK));
  const current = items.find((item) => item.ariaPressed === "true");
  const scrolled = list.scrollTop;
  redraw(
    list,
    items.length
      ? arrowList(el("div", null, items), items, { current })
      : quiet("No class matches."),
  );
  list.scrollTop = scrolled;
  const top = current?.offsetTop ?? scrolled;
  if (top < scrolled || top > scrolled + list.clientHeight)
    list.scrollTop = top - list.clientHeight / 2;
}

function classEntry(index, count, withPath) {
  const item = state.run.classes[index];
  const depth = withPath ? 0 : item.ancestors.length;
  const name = className(index, depth ? item.name.split(" > ").at(-1) : item.name);
  name.style.paddingInlineStart = `${12 * depth}px`;
  return entry(index, [name, item.new && badge("new")], count, "class", item.name);
}

/** An entry that sets a part of the filter to a value, or clears it if it is set. */
function entry(index, name, count, part, value) {
  const isChosen = state.view[part] === value;
  const properties = {
    key: `legend ${index}`,
    ariaPressed: String(isChosen),
    onclick() {
      highlightClass(null);
      filterBy({ [part]: isChosen ? "" : value });
    },
    onpointermove: (event) =>
      event.pointerType === "mouse" && event.movementY && highlightClass(index),
    onpointerleave: () => highlightClass(null),
    onkeyup: (event) => event.key !== "Enter" && event.key !== " " && highlightClass(index),
    onblur: () => highlightClass(null),
  };
  return el("button.entry", properties, name, el("span.figure", null, number(count)));
}
