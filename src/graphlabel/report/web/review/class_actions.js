/** Describing, renaming, merging and dismissing a class. */

import { el, redraw, userName } from "../dom.js";
import { counted, isolated } from "../format.js";
import { state } from "../state.js";
import { asShown, command, session } from "./commands.js";
import { showDialog } from "./dialog.js";
import { pickClass } from "./picker.js";

export function classActions(index) {
  const item = state.run.classes[index];
  const button = ([verb, open]) =>
    el(
      "button.tabbable",
      {
        key: `${verb} ${index}`,
        ariaLabel: `${verb} ${item.name}`,
        onclick: () => open(item, index),
      },
      verb,
    );
  const actions = { Describe: describe, Rename: rename, Merge: merge, Dismiss: dismiss };
  return el("div.row.small", null, Object.entries(actions).map(button));
}

function describe({ name, description }) {
  const field = el("textarea", {
    value: description,
    dir: "auto",
    rows: 6,
    ariaLabel: "Description",
    onkeydown(event) {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
    },
  });
  const effect = session.review.learns
    ? "The next refit learns from it."
    : "It changes no label of this run.";
  const form = showDialog({
    title: ["Describe ", userName(name)],
    body: [el("p.quiet", null, `Say what belongs in the class. ${effect}`), field],
    verb: "Save",
    keepsTyping: true,
    async submit() {
      const outcome = await command("describe", { name, description: field.value }, "Saving…");
      const latest = session.review.classes.find((item) => item.name === name)?.description;
      if (!outcome.stale || latest === undefined || latest === description) return outcome;
      const message = `Another tab has changed the description to “${latest}”. Save again to replace it.`;
      return { ...outcome, message };
    },
  });
}

function rename({ name }) {
  const field = el("input", { value: name, dir: "auto", maxLength: 1000, ariaLabel: "New name" });
  showDialog({
    title: ["Rename ", userName(name)],
    body: field,
    verb: "Rename",
    keepsTyping: true,
    submit: () => command("rename", { name, to: field.value }, "Renaming…"),
  });
}

/** Say what else happens when a change of classes rewrites the run at once. */
function consequences() {
  const { pending, checked } = session.review;
  const sentences = [
    pending > 0 && `${counted(pending, "waiting correction")} will be applied too.`,
    checked > 0 && `The audit, with ${counted(checked, "record")} checked, will start again.`,
    "Undo takes it all back.",
  ];
  return el("p.quiet", null, sentences.filter(Boolean).join(" "));
}

function merge({ name }, index) {
  const [shown, effect] = [asShown(), el("p")];
  const records = counted(state.run.totals("nodes")[index], "record");
  pickClass({
    title: ["Merge ", userName(name)],
    about: [effect, consequences()],
    verb: "Merge",
    without: name,
    confirms: true,
    onHighlight: (to) =>
      redraw(
        effect,
        `Its ${records} will go to `,
        to ? el("b", null, userName(to)) : "the class that you pick",
        ".",
      ),
    submit: (to) => command("merge", { name, to, ...shown }, "Merging…"),
  });
}

function dismiss({ name, nodes, given }, index) {
  const shown = asShown();
  const corrections = [...state.run.corrected.values()].filter((classes) =>
    classes.includes(index),
  ).length;
  const losses = [
    `Its ${counted(nodes, "record")} will go to the other classes.`,
    given > corrections && `${counted(given - corrections, "given label")} will be dropped.`,
    corrections > 0 &&
      `${counted(corrections, "correction")} of yours to this class will be dropped.`,
  ];
  showDialog({
    title: ["Dismiss ", userName(name), "?"],
    body: [
      el(
        "ul",
        null,
        losses.map((text) => text && el("li", null, isolated(text))),
      ),
      consequences(),
    ],
    verb: "Dismiss",
    submit: () => command("dismiss", { name, ...shown }, "Dismissing…"),
  });
}
