/** The top of the panel: the choice between the queue and the audit, and the audit's figures. */

import { el, quiet } from "../dom.js";
import { counted, percent } from "../format.js";
import { go, state } from "../state.js";
import { command, session } from "./commands.js";

const PRECISIONS = [0.7, 0.8, 0.9, 0.95];

function toggle(text, isOn, change) {
  const onclick = () => {
    Object.assign(session, change);
    if ("auditing" in change) go({ record: "" });
    command("state");
  };
  return el("button", { ariaPressed: String(isOn), key: `toggle ${text}`, onclick }, text);
}

export function auditPanel() {
  const { auditing, review } = session;
  const isAsking = !state.view.record;
  const purpose = auditing ? "A random record" : "Most worth checking";
  return [
    el(
      "div.row.tabs",
      null,
      toggle("Queue", isAsking && !auditing, { auditing: false }),
      toggle("Audit", isAsking && auditing, { auditing: true }),
      quiet(isAsking ? purpose : "An opened record"),
    ),
    isAsking && auditing && review.audit && figures(review),
  ];
}

function figures({ audit, earlier_audit: earlier }) {
  const { checked, accuracy, interval, precision, threshold, coverage, micro_f1: f1 } = audit;
  const sample = (count) => counted(count, "random record");
  const sentences = [
    checked
      ? `Accuracy ${percent(accuracy)}, with a 95% interval of ${interval.map(percent).join(" to ")}, from ${sample(checked)}.`
      : "Check random records to measure the accuracy: 100 give about ± 8 points.",
    f1 != null && `That counts wholly right records; micro-F1 is ${percent(f1)}.`,
    threshold == null
      ? `No confidence is yet shown to give ${percent(precision)} precision.`
      : `From confidence ${threshold} up, ${percent(coverage)} of the records, precision is at least ${percent(precision)}.`,
  ];
  const choices = PRECISIONS.map((value) =>
    toggle(percent(value), value === precision, { precision: value }),
  );
  return el(
    "div.audit",
    null,
    el("p", { id: "audit" }, sentences.filter(Boolean).join(" ")),
    earlier &&
      el(
        "p.quiet",
        null,
        `Before a refit: ${percent(earlier.accuracy)}, from ${sample(earlier.checked)}.`,
      ),
    el("div.row", null, quiet("Precision"), choices),
  );
}
