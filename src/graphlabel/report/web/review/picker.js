/** The class picker: a box to type in, and a list that the arrows or the mouse choose from. */

import { className } from "../classes.js";
import { el, quiet, redraw, userName } from "../dom.js";
import { state } from "../state.js";
import { fold, wordsOf } from "../text.js";
import { session } from "./commands.js";
import { showDialog } from "./dialog.js";

const STEPS = { ArrowDown: 1, ArrowUp: -1, PageDown: 8, PageUp: -8 };
const tidied = (text) => text.trim().replace(/\s+/g, " ");
const keyOf = (name) => tidied(name).normalize("NFKC").toLowerCase();

/**
 * List the options for what was typed, with the best first. Each has the class's `name`, and may
 * have the `former` name that matched, or be a class that `isNew`.
 */
function optionsFor(typed, { likeliest, without, mayAdd }) {
  const { classes, former_names: formerNames } = session.review;
  const alphabetical = classes.map((item) => item.name).sort(new Intl.Collator().compare);
  const names = [...new Set([...likeliest, ...alphabetical])].filter((name) => name !== without);
  if (!typed) return names.map((name) => ({ name }));

  const words = wordsOf(typed);
  const rank = ({ name, former }) => {
    const spaced = ` ${wordsOf(former ?? name).join(" ")}`;
    const tests = [
      keyOf(former ?? name) === keyOf(typed),
      words.length > 0 &&
        ` ${wordsOf((former ?? name).split(" > ").at(-1)).join(" ")}` === ` ${words.join(" ")}`,
      words.length > 0 && spaced.startsWith(` ${words.join(" ")}`),
      words.length > 0 && words.every((word) => spaced.includes(` ${word}`)),
      words.length
        ? words.every((word) => spaced.includes(word))
        : fold(name).includes(fold(typed)),
    ];
    return tests.indexOf(true);
  };
  const formers = formerNames
    .filter(([, name]) => name !== without)
    .map(([former, name]) => ({ name, former }));
  const found = [...names.map((name) => ({ name })), ...formers]
    .map((option) => ({ ...option, rank: rank(option) }))
    .filter((option) => option.rank >= 0)
    .sort((a, b) => a.rank - b.rank);
  const isOneName = !(state.run.summary.several && /[;|]/.test(typed));
  return mayAdd && isOneName && found[0]?.rank !== 0
    ? [...found, { name: typed, isNew: true }]
    : found;
}

function optionText({ name, former, isNew }) {
  if (isNew) return el("span", null, "Add a new class: ", el("b", null, userName(name)));
  return [className(state.run.classOf(name), name), former && quiet("formerly ", userName(former))];
}

/**
 * Ask for a class, and `submit` its name. With a set of `ticked` names, ask for several, and submit
 * them as one label.
 *
 * Typing highlights the best match, which Enter takes. A new class is never highlighted by typing
 * alone, so a slip adds none. With `confirms`, a click only highlights a class. `onHighlight` is
 * told the highlighted name.
 */
export function pickClass({
  title,
  about,
  verb = "Save",
  submit,
  ticked,
  confirms,
  onHighlight,
  ...offered
}) {
  let options = [];
  let active = -1;
  const hint = el("p.quiet", { ariaLive: "polite" });
  const list = el("div.options", {
    id: "options",
    role: "listbox",
    ariaLabel: "Classes",
    tabIndex: -1,
  });
  const input = el("input", {
    role: "combobox",
    dir: "auto",
    ariaLabel: "Class",
    ariaExpanded: "true",
    "aria-controls": "options",
    autocomplete: "off",
    maxLength: 1000,
    placeholder: "Type to find a class",
    oninput: offer,
    onkeydown,
  });

  function offer() {
    options = optionsFor(tidied(input.value), { likeliest: [], ...offered });
    redraw(list, options.map(optionElement));
    highlight(tidied(input.value) && options.length && !options[0].isNew ? 0 : -1);
  }

  function optionElement(option, at) {
    const onclick = (event) => {
      if (event.detail > 1) return;
      highlight(at);
      input.focus();
      if (ticked) toggle(option.name);
      else if (!confirms) form.requestSubmit();
    };
    const ariaChecked = ticked && String(ticked.has(option.name));
    return el(
      "div",
      { id: `option-${at}`, role: "option", ariaChecked, onclick },
      optionText(option),
    );
  }

  function highlight(at) {
    list.children[active]?.removeAttribute("aria-selected");
    active = at;
    const element = list.children[at];
    element?.setAttribute("aria-selected", "true");
    element?.scrollIntoView({ block: "nearest" });
    input.setAttribute("aria-activedescendant", element?.id ?? "");
    if (options[at]?.isNew) redraw(hint, "No class has that name. Press Enter to add it.");
    else if (ticked)
      redraw(
        hint,
        "Ticked: ",
        userName([...ticked].join("; ") || "none"),
        ". Enter ticks the highlighted class, or saves if none is.",
      );
    else redraw(hint, !options.length && "No class matches.");
    onHighlight?.(options[at]?.name);
  }

  function toggle(name) {
    if (!ticked.delete(name)) ticked.add(name);
    input.value = "";
    offer();
  }

  function onkeydown(event) {
    if (event.isComposing) return;
    if (event.key in STEPS && options.length) {
      highlight(Math.max(0, Math.min(options.length - 1, active + STEPS[event.key])));
    } else if (event.key === "Enter" && ticked && active >= 0) {
      toggle(options[active].name);
    } else if (event.key !== "Enter" || !event.repeat) {
      return;
    }
    event.preventDefault();
  }

  function submitChoice() {
    const complaint = (message) => ({ failed: true, message });
    if (active < 0 && options[0]?.isNew) return highlight(0);
    if (ticked && active >= 0) ticked.add(options[active].name);
    if (ticked)
      return ticked.size ? submit([...ticked].join("; ")) : complaint("Tick a class first.");
    return active < 0 ? complaint("Pick a class from the list.") : submit(options[active].name);
  }

  const form = showDialog({ title, verb, body: [about, input, list, hint], submit: submitChoice });
  offer();
  return {
    refresh() {
      form.querySelector("[role=alert]").textContent = "";
      offer();
    },
  };
}
