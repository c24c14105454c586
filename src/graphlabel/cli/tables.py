"""What the commands print when they finish."""

from __future__ import annotations

import json
import math
from pathlib import Path

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Column, Table

import graphlabel as gl
from graphlabel.classes import BETWEEN_LABELS
from graphlabel.cli.text import printable
from graphlabel.report.findings import confidence_checked_on, dollars, findings, spending
from graphlabel.run.data import Run
from graphlabel.run.files import free_name
from graphlabel.run.folder import CLASSES, LABELS, RECORD, REPORT
from graphlabel.run.record import Audit

_CHECKS = {"cv_accuracy": "cross-validated", "cv_accuracy_without_llm": "without the LLM's answers"}
_UNREPRESENTATIVE = "not estimated, as classes that hold many of the nodes have few labels or none"


def print_summary(result: Run, out: Path, seconds: float, changes: str = "") -> None:
    """Print a run's table of classes, its findings, what a refit changed, and what it spent."""
    frame, graph = result.frame, result.graph
    edges = f" with {graph.edge_count:,} edges" if graph else ""
    surest = frame[frame["source"] != "given"].sort_values("confidence", ascending=False)
    if result.sets:
        surest = surest.assign(label=surest["label"].str.split(BETWEEN_LABELS)).explode("label")
    examples = surest.groupby("label").head(3).groupby("label")["id"].agg(", ".join)
    classes, checked = result.class_table(), result.cross_validation()
    f1 = checked.pop("cv_micro_f1", None)
    if result.tree:  # A parent is listed only if some label stops there.
        classes = classes[result.tree.is_leaf | (classes["nodes"] > 0)]
    confidence = "confidence" + " (unchecked)" * (confidence_checked_on(result) == "nothing")
    table = _table("class", "nodes", confidence, *(_CHECKS[name] for name in checked))
    table.add_column("surest nodes", overflow="fold")
    for row in classes.sort_values(["new", "nodes"], ascending=False).to_dict("records"):
        shares = (row[name] for name in ("mean_confidence", *checked))
        figures = ("" if math.isnan(share) else f"{share:.0%}" for share in shares)
        title, ids = row["name"] + " (new)" * row["new"], examples.get(row["name"], "")
        table.add_row(printable(title), f"{row['nodes']:,}", *figures, printable(ids))

    sources = frame["source"][frame["label"].notna()].value_counts()
    counts = [f"{sources.get(source, 0):,} {source}" for source in ("given", "llm", "inferred")]
    if blank := frame["label"].isna().sum():
        counts.append(f"{blank:,} left blank")
    accuracy = (f"{share:.1%} {_CHECKS[name]}" for name, share in checked.items())
    notes = (f"{note} ({count:,})" for note, count in frame["note"].value_counts().items())
    about = [f"{classes['new'].sum()} new"] * result.record.discover
    if written := classes["model_written"].sum():
        about.append(
            f"{written} with a model-written description: edit those, then refit --classes"
        )
    lines = {
        "Nodes": f"{len(frame):,}{edges}: {', '.join(counts)}",
        "Classes": ", ".join(about),
        "Accuracy": ", ".join(accuracy) or _UNREPRESENTATIVE * ("cv_accuracy" in classes),
        "Micro-F1": "" if f1 is None else f"{f1:.1%} cross-validated",
        **findings(result),
        "Notes": ", ".join(notes),
        "Changes": changes,
    }
    files = [LABELS, free_name(out.expanduser(), CLASSES), REPORT]
    _print(table, *_lines(lines | _spending(result, seconds, out, files)))


def print_output(output: gl.Output, out: Path, seconds: float) -> None:
    """Print how many pairs were scored or texts were written, and what that spent."""
    frame = output.frame
    if "linked" in frame:
        lines = {"Pairs": f"{len(frame):,}, of which {frame['linked'].sum():,} look linked"}
    else:
        lines = {"Texts": f"{frame['completion'].notna().sum():,} of {len(frame):,} written"}
    _print(*_lines(lines | _spending(output, seconds, out, [output.file_name])))


def print_audit(audit: Audit) -> None:
    """Print an audit's accuracy, and the confidence from which its precision is reached."""
    low, high = audit.interval
    lines = {
        "Checked": f"{audit.checked:,} random nodes",
        "Accuracy": f"{audit.accuracy:.1%}, with a 95% interval of {low:.1%} to {high:.1%}",
        "Micro-F1": ""
        if audit.micro_f1 is None
        else f"{audit.micro_f1:.1%}; accuracy counts nodes whose labels are all right",
        "Precision": f"{audit.precision:.0%} is not shown at any confidence: check more nodes",
    }
    if audit.threshold is not None:
        lines["Precision"] = (
            f"at least {audit.precision:.0%} from confidence {audit.threshold} up, which is "
            f"{audit.coverage:.0%} of the nodes"
        )
    _print(*_lines(lines))


def print_estimate(estimate: gl.Estimate) -> None:
    """Print a dry run's sample prompt and its estimates of questions, tokens, cost and time."""
    lines = {
        "Questions": f"{estimate.questions:,}",
        "Tokens": f"{estimate.input_tokens:,} in, {estimate.output_tokens:,} out"
        + f", {estimate.encoded_tokens:,} encoded" * bool(estimate.encoded_tokens),
        "Cost": dollars(estimate.cost),
        "Time": _time(sum(estimate.seconds.values()), estimate.seconds),
    }
    sample = ["A sample prompt:", *estimate.prompt.split("\n"), ""] if estimate.prompt else []
    heading = "Dry run: nothing was sent. With the whole budget used and nothing cached, about:"
    _print(*map(printable, sample), heading, *_lines(lines))


def _spending(run: Run | gl.Output, seconds: float, out: Path, files: list[str]) -> dict[str, str]:
    return spending(run.record.llm, run.usage) | {
        "Time": _time(seconds, run.seconds),
        "Files": ", ".join(str(out / name) for name in (*files, RECORD)),
    }


def _time(seconds: float, stages: dict[str, float]) -> str:
    return f"{seconds:.1f} s ({', '.join(f'{name} {spent:.1f}' for name, spent in stages.items())})"


def _lines(lines: dict[str, str]) -> list[str]:
    return [f"{name:<10} {printable(value)}" for name, value in lines.items() if value]


def print_evaluation(evaluation: gl.Evaluation, *, as_json: bool) -> None:
    """Print an evaluation's figures, with tables by class and by confidence, or as JSON."""
    if as_json:
        _print(json.dumps(evaluation.to_dict(), indent=2))
        return
    left_out = f" ({evaluation.given:,} with given labels left out)" if evaluation.given else ""
    lines = [
        f"Nodes scored       {evaluation.nodes:,}{left_out}",
        f"Accuracy           {evaluation.accuracy:.1%}",
        f"Macro-F1           {evaluation.macro_f1:.1%}",
    ]
    if evaluation.multi_label:
        lines[1] += " of the nodes have exactly their labels"
        lines.insert(2, f"Micro-F1           {evaluation.micro_f1:.1%}")
    if 0 < (coverage := evaluation.coverage) < 1 or evaluation.levels:
        right = f"{evaluation.precision:.1%} are right" + " as far as they go" * bool(
            evaluation.levels
        )
        lines.append(f"Labelled           {coverage:.1%}, of which {right}")
    lines += [
        f"Level {x.level:<13}{x.accuracy:.1%} right of {x.nodes:,} nodes; "
        f"{x.coverage:.1%} labelled this deep"
        for x in evaluation.levels
    ]
    if evaluation.calibration_error is not None:
        lines.append(f"Calibration error  {evaluation.calibration_error:.1%}")
    classes = _table("class", "nodes", "precision", "recall", "F1")
    for item in evaluation.per_class:
        shares = (f"{share:.1%}" for share in (item.precision, item.recall, item.f1))
        classes.add_row(printable(item.name), f"{item.nodes:,}", *shares)
    bins = _table("confidence", "nodes", "mean confidence", "accuracy")
    for span in evaluation.calibration:
        shares = (f"{share:.1%}" for share in (span.confidence, span.accuracy))
        bins.add_row(f"{span.low:.1f} to {span.high:.1f}", f"{span.nodes:,}", *shares)
    _print(*lines, classes, *([bins] if evaluation.calibration else []))


def print_benchmark(rows: pd.DataFrame) -> None:
    """Print the benchmark's table as Markdown.

    Markdown reads well in a terminal of any width, and pastes into a document.
    """
    cells = [list(rows.columns), ["---"] * len(rows.columns), *rows.to_numpy().tolist()]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    _print(*(printable(f"| {' | '.join(map(str.ljust, row, widths))} |") for row in cells))


def _table(first: str, *figures: str) -> Table:
    columns = (Column(name, justify="right") for name in figures)
    return Table(Column(first, overflow="fold"), *columns, box=box.SIMPLE_HEAD, pad_edge=False)


def _print(*parts: str | Table) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    for part in parts:
        console.print(part, soft_wrap=isinstance(part, str))
