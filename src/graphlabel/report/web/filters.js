/** The search box and the other controls of the filter. They are made once, so typing is safe. */

import { isFiltered, NO_FILTER } from "./address.js";
import { byId, changeDetector, el, redraw } from "./dom.js";
import { ANY_NOTE, BLANK, CHANGED, CORRECTED } from "./listing.js";
import { filterBy, state } from "./state.js";

const SOURCE_NAMES = { given: "given", llm: "from the LLM", inferred: "inferred" };
const controls = {};
const runChanged = changeDetector();

function control(kind, part, properties) {
  const isTyped = kind === "input";
  const oninput = () => {
    // A new search is ranked by how well it matches. Typing is one step for the Back button.
    const changes = { [part]: controls[part].value, ...(part === "q" && { sort: "" }) };
    filterBy(changes, { replace: isTyped && state.view[part] !== "" });
  };
  controls[part] = el(kind, { oninput, ...properties });
  return controls[part];
}

const labelled = (text, ...children) => el("label", null, el("span.quiet", null, text), children);

export function makeFilters() {
  const bound = (part, ariaLabel, placeholder) =>
    control("input", part, {
      type: "number",
      min: 0,
      max: 100,
      step: "any",
      ariaLabel,
      placeholder,
    });
  const search = control("input", "q", {
    id: "search",
    type: "search",
    dir: "auto",
    ariaLabel: "Search",
    placeholder: "Search by words, a title or an id ( / )",
    autocomplete: "off",
  });
  const onclick = () => {
    filterBy(NO_FILTER);
    search.focus();
  };
  byId("filters").append(
    search,
    labelled("Class", control("select", "class", { ariaLabel: "Class" })),
    el(
      "div.range",
      null,
      el("span.quiet", null, "Confidence, %"),
      bound("min", "Confidence from", "0"),
      el("span.quiet", null, "to"),
      bound("max", "Confidence below", "100"),
    ),
    labelled("Source", control("select", "source", { ariaLabel: "Source" })),
    labelled("Note", control("select", "note", { ariaLabel: "Note" })),
    el("button", { id: "clear", onclick }, "Clear"),
  );
}

function fillChoices({ run, tools }) {
  const { summary, records } = run;
  const fill = (part, pairs) =>
    redraw(
      controls[part],
      [["", "all"], ...pairs].map(([value, text]) => el("option", { value }, text)),
    );
  const names = run.classes.map((item) => item.name).sort(new Intl.Collator().compare);
  fill(
    "class",
    names.map((name) => [name, name]),
  );
  fill("source", [
    ...records.sources.map((source) => [source, SOURCE_NAMES[source]]),
    ...(summary.blank ? [[BLANK, "left blank"]] : []),
    ...(tools ? [[CORRECTED, "your corrections"]] : []),
  ]);
  fill("note", [
    [ANY_NOTE, "any note"],
    ...records.notes.filter((note) => summary.notes[note]).map((note) => [note, note]),
    ...(run.before.size ? [[CHANGED, "changed by the refit"]] : []),
  ]);
}

export function drawFilters() {
  const { run, view } = state;
  if (runChanged(run.data, run.classes.length)) fillChoices(state);
  for (const [part, input] of Object.entries(controls)) {
    if (input.value === view[part] || input.validity.badInput) continue;
    // An address may name a choice that this run lacks. It is shown, so that it can be cleared.
    if (input.options && ![...input.options].some((option) => option.value === view[part])) {
      input.append(el("option", { value: view[part] }, view[part]));
    }
    input.value = view[part];
  }
  byId("clear").disabled = !isFiltered(view);
}
