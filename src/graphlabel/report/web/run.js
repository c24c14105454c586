/** A run as the page holds it: its summary, its classes, and a column for each fact of a record. */

import { CERTAIN } from "./format.js";
import { listAt } from "./lists.js";

export const NONE = -1;

export class Run {
  /** `data` has the `summary`, the `records`, a prediction's `saved` nodes and any `changes`. */
  constructor(data) {
    this.data = data;
    this.summary = data.summary;
    this.classes = data.summary.classes.map((item) => ({ ...item }));
    this.records = data.records;
    this.count = data.records.id.length;
    /** The classes of each record that the user has corrected. */
    this.corrected = new Map();
    /** The label that each record had before the latest refit, if that changed it. */
    this.before = new Map(data.changes?.nodes.map((node, at) => [node, data.changes.before[at]]));
    this.indices = new Map(this.classes.map((item, index) => [item.name, index]));
  }

  nodeOf(id) {
    return this.records.id.indexOf(id);
  }

  classOf(name) {
    return this.indices.get(name) ?? NONE;
  }

  /** Give a record's classes. It has none if its label is blank. */
  labelsOf(node) {
    return this.corrected.get(node) ?? this.#writtenLabelsOf(node);
  }

  #writtenLabelsOf(node) {
    const { label, labels } = this.data.records;
    return labels ? listAt(labels, node) : label[node] === NONE ? [] : [label[node]];
  }

  /** Write classes as a label. */
  labelText(classes) {
    return classes.map((index) => this.classes[index].name).join("; ");
  }

  /** Give a test of whether a record has this class, or one under it. */
  hasClass(index) {
    const within = this.subtree(index);
    const { label, labels } = this.records;
    return labels
      ? (node) => this.labelsOf(node).includes(index)
      : (node) => within[label[node]] === true;
  }

  /** Tell for each class whether it is this one, or under it. */
  subtree(index) {
    return this.classes.map((item, at) => at === index || item.ancestors.includes(index));
  }

  /** Give each class's figure, such as `nodes`, together with those of the classes under it. */
  totals(figure) {
    const totals = this.classes.map((item) => item[figure]);
    for (const item of this.classes) {
      for (const ancestor of item.ancestors) totals[ancestor] += item[figure];
    }
    return totals;
  }

  /** List the classes as the page does: a hierarchy by name, or else new and large ones first. */
  classOrder() {
    const { classes } = this;
    const byPath = (item) => item.name.replaceAll(" > ", "\0").toLowerCase();
    const compare = this.summary.hierarchy
      ? (a, b) => (byPath(a) < byPath(b) ? -1 : 1)
      : (a, b) => b.new - a.new || b.nodes - a.nodes;
    const saved = (index) => this.summary.classes[index] ?? classes[index];
    return [...classes.keys()].sort((a, b) => compare(saved(a), saved(b)));
  }

  isGiven(node) {
    return this.records.sources[this.records.source[node]] === "given";
  }

  /** Whether a correction has changed this record since the run's files were written. */
  isPending(node) {
    if (!this.corrected.has(node)) return false;
    const { source } = this.data.records;
    const written = this.#writtenLabelsOf(node);
    const classes = this.corrected.get(node);
    return (
      this.records.sources[source[node]] !== "given" ||
      written.length !== classes.length ||
      classes.some((index) => !written.includes(index))
    );
  }

  /**
   * Give the run with the log's corrections laid over it, which its files may not show yet.
   * `corrected` has groups of `nodes` and their `classes`, which are indices into `classes`.
   */
  static withCorrections(data, classes, corrected) {
    const run = new Run(data);
    const indices = classes.map((item) => run.#adopt(item));
    for (const item of data.summary.hierarchy
      ? run.classes.slice(data.summary.classes.length)
      : []) {
      const steps = item.name.split(" > ");
      const paths = steps.slice(1).map((_, depth) => steps.slice(0, depth + 1).join(" > "));
      item.ancestors = paths.map((path) => run.classOf(path)).filter((index) => index !== NONE);
    }
    run.records = { ...data.records };
    for (const column of ["label", "confidence", "source", "note"]) {
      run.records[column] = data.records[column].slice();
    }
    for (const group of corrected) {
      const theirs = group.classes.map((at) => indices[at]);
      for (const node of group.nodes) {
        run.corrected.set(node, theirs);
        if (run.isPending(node)) run.#relabel(node, theirs);
      }
    }
    return run;
  }

  /** Take in a class as it now is, adding it if it is new, and give its index. */
  #adopt(item) {
    if (!this.indices.has(item.name)) {
      this.indices.set(item.name, this.classes.length);
      this.classes.push({ nodes: 0, given: 0, ancestors: [] });
    }
    Object.assign(this.classes[this.classOf(item.name)], item);
    return this.classOf(item.name);
  }

  #relabel(node, classes) {
    const { records } = this;
    const count = (indices, step) => {
      for (const index of indices) {
        this.classes[index].nodes += step;
        if (this.isGiven(node)) this.classes[index].given += step;
      }
    };
    count(this.#writtenLabelsOf(node), -1);
    records.label[node] = classes[0];
    records.confidence[node] = CERTAIN;
    records.source[node] = records.sources.indexOf("given");
    records.note[node] = NONE;
    count(classes, 1);
  }
}
