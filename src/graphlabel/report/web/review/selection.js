/** Ticking rows of the table, and relabelling them all at once. */

import { el, inlineButton } from "../dom.js";
import { counted, number } from "../format.js";
import { state, update } from "../state.js";
import { asShown, command } from "./commands.js";
import { keyButton } from "./key_button.js";
import { pickClass } from "./picker.js";
import { say } from "./status.js";

/** The row that was last ticked, from which Shift ticks a range. */
let anchor = null;

function tick(nodes, isOn) {
  for (const node of nodes) state.selected[isOn ? "add" : "delete"](node);
  update();
}

/** The heading of the column of boxes, which ticks all the rows of the page. */
export function headCell(nodes) {
  const count = nodes.filter((node) => state.selected.has(node)).length;
  const box = el("input", {
    type: "checkbox",
    key: "tick page",
    ariaLabel: "Select the rows of this page",
    checked: count === nodes.length,
    indeterminate: count > 0 && count < nodes.length,
    onclick: () => tick(nodes, count < nodes.length),
  });
  return el("th.tick-cell", { scope: "col" }, el("label", null, box));
}

/** A row's box. `nodes` are the rows of its page. */
export function cell(node, nodes) {
  const onclick = (event) => {
    const ends = [node, event.shiftKey && nodes.includes(anchor) ? anchor : node].map((end) =>
      nodes.indexOf(end),
    );
    tick(nodes.slice(Math.min(...ends), Math.max(...ends) + 1), !state.selected.has(node));
    anchor = node;
  };
  const ariaLabel = `Select ${state.run.records.id[node]}`;
  const box = {
    type: "checkbox",
    key: `tick ${node}`,
    tabIndex: -1,
    checked: state.selected.has(node),
    ariaLabel,
    onclick,
  };
  return el("td.tick-cell", null, el("label", null, el("input", box)));
}

/** Tick the focused row, as Space does. */
export function tickRow(event) {
  const node = Number(event.target.dataset.node);
  tick([node], !state.selected.has(node));
  anchor = node;
}

/** What floats over the table while any row is ticked. It moves no row from under the mouse. */
export function bar() {
  const { selected, listing } = state;
  if (!selected.size) return null;
  const all = listing.nodes.length;
  return el(
    "div.row.selection",
    null,
    el("b", null, `${number(selected.size)} selected`),
    keyButton("L", "Relabel…", relabel),
    selected.size < all &&
      inlineButton(`Select all ${number(all)}`, () => tick(listing.nodes, true), "select all"),
    inlineButton("Select none", () => tick([...selected], false)),
  );
}

export function relabel() {
  const { run, selected } = state;
  const nodes = [...selected];
  if (!nodes.length) return say("Tick some rows first, by their boxes or with Space.");
  const shown = asShown();
  const given = nodes.filter((node) => run.isGiven(node)).length;
  const warning = given > 0 && ` That includes ${counted(given, "given or corrected label")}.`;
  const submit = async (label) => {
    const outcome = await command("relabel", { nodes, label, ...shown }, "Saving…");
    if (!outcome.failed) tick(nodes, false);
    return outcome;
  };
  pickClass({
    title: `Relabel ${counted(nodes.length, "record")}`,
    about: el(
      "p.quiet",
      null,
      "What you pick replaces their labels, and one Undo takes it all back.",
      warning,
    ),
    ticked: run.summary.several ? new Set() : null,
    mayAdd: true,
    submit,
  });
}
