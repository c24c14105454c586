"""A run and its log of corrections, to their folder and back."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from graphlabel.arrays import Arrays, Ints
from graphlabel.classes import Class
from graphlabel.graph import parts
from graphlabel.graph.core import Graph
from graphlabel.packing import pack, unpack
from graphlabel.run import files, migration
from graphlabel.run.corrections import CorrectionLog
from graphlabel.run.data import Encoding, Run
from graphlabel.run.evidence import Evidence, NodeData
from graphlabel.run.folder import (
    CLASSES,
    CORRECTIONS,
    GRAPH,
    LABELS,
    MODEL,
    REPORT,
    recover,
    replacing,
)
from graphlabel.run.label_sets import LabelSets
from graphlabel.run.record import RunRecord, Usage
from graphlabel.run.saved_nodes import SavedNodes

_UNCORRECTED = "uncorrected."


@dataclass(frozen=True)
class _Details:
    """The parts of a run that model.npz holds beside its probabilities, labels and model."""

    ids: list[str]
    cited: list[str]
    evidence: Evidence
    encoding: Encoding
    class_map: Ints | None
    sets: LabelSets | None = None
    saved: SavedNodes | None = None


def write(run: Run, folder: Path, report: str) -> None:
    """Replace the folder's run with this one. The log is written apart, by `update_log`."""
    arrays = _to_arrays(run)
    if first := run.uncorrected:
        about = {"classes": first.classes, "settings": first.record.to_json()}
        more = _to_arrays(first) | pack(about, "record")
        arrays |= {_UNCORRECTED + name: array for name, array in more.items()}
    classes = pd.DataFrame(list(map(asdict, run.classes)))
    contents: dict[str, files.Content] = {
        LABELS: run.to_text_frame(),
        files.free_name(folder, CLASSES): classes[["name", "description", "model_written", "new"]],
        MODEL: arrays,
        REPORT: report,
        **({GRAPH: parts.to_arrays(run.graph)} if run.graph else {}),
    }
    record = {
        "nodes": len(run.ids),
        **asdict(run.usage),
        **run.cross_validation(),
        "settings": run.record.to_json(),
        "classes": json.loads(run.class_table().to_json(orient="records")),
        "seconds": run.seconds,
    }
    files.write_run(folder, record, contents, for_excel=run.kept is not None)


def read(folder: Path, model_types: Mapping[str, type[NodeData] | None]) -> Run:
    """Open a run of any release. `model_types` has the type of each method's fitted model."""
    stored = files.read_record(folder)
    arrays, graph = files.read_arrays(folder / MODEL, stored), _read_graph(folder, stored)
    with files.reading(folder):
        if stored["format_version"] == 1:
            stored, arrays = migration.run_from_version_1(stored, arrays, graph, _UNCORRECTED)
        run = _from_arrays(stored, arrays, graph, model_types)
        if first := migration.under(_UNCORRECTED, arrays):
            about = stored | unpack(first, "record", dict)
            run = replace(run, uncorrected=_from_arrays(about, first, graph, model_types))
    return replace(run, log=read_log(folder) or CorrectionLog(run.record.corrections))


def read_log(folder: Path) -> CorrectionLog | None:
    """Read corrections.json, or give None if there is none."""
    recover(folder)
    if not (file := folder / CORRECTIONS).exists():
        return None
    with files.reading(file, "mend it, or move it away"):
        stored = json.loads(file.read_bytes())
        files.check_version(file, stored["format_version"])
        if stored["format_version"] == 1:
            graph, encoder = None, None
            if (folder / GRAPH).exists():
                record = files.read_record(folder)
                graph, encoder = _read_graph(folder, record), record["settings"]["encoder"]
            stored["entries"] = migration.corrections_from_version_1(
                stored["decisions"], graph, encoder
            )
        return msgspec.convert({"entries": stored["entries"]}, CorrectionLog)


def update_log(folder: Path, change: Callable[[CorrectionLog], CorrectionLog]) -> CorrectionLog:
    """Change the folder's log under its lock, so that no other process's entries are lost."""
    with replacing(folder) as draft:
        log = change(read_log(folder) or CorrectionLog())
        stored = {"format_version": files.FORMAT_VERSION, "entries": log.entries}
        (draft / CORRECTIONS).write_bytes(
            msgspec.json.format(msgspec.json.encode(stored), indent=1)
        )
    return log


def _read_graph(folder: Path, stored: dict[str, Any]) -> Graph | None:
    if GRAPH not in stored["files"]:
        return None
    with files.reading(folder / GRAPH):
        return parts.from_arrays(files.read_arrays(folder / GRAPH, stored))


def _to_arrays(run: Run) -> Arrays:
    details = _Details(
        run.ids, list(run.cited), run.evidence, run.encoding, run.class_map, run.sets, run.saved
    )
    tables = {"probabilities": run.probabilities, "given": run.given, "answers": run.answers}
    return tables | pack(details, "details") | (pack(run.model, "model") if run.model else {})


def _from_arrays(
    stored: dict[str, Any],
    arrays: Arrays,
    graph: Graph | None,
    model_types: Mapping[str, type[NodeData] | None],
) -> Run:
    record = RunRecord.from_json(stored["settings"])
    model_type = model_types[record.method]
    run = Run(
        **vars(unpack(arrays, "details", _Details)),
        probabilities=arrays["probabilities"],
        given=arrays["given"],
        answers=arrays["answers"],
        classes=msgspec.convert(stored["classes"], tuple[Class, ...]),
        record=record,
        usage=msgspec.convert(stored, Usage),
        seconds=msgspec.convert(stored["seconds"], dict[str, float]),
        model=unpack(arrays, "model", model_type) if model_type and "model" in arrays else None,
        graph=graph,
    )
    sizes = {len(run.given), len(run.answers), len(graph or run.ids)}
    if sizes != {len(run.ids)} or run.probabilities.shape != (len(run.ids), len(run.classes)):
        raise ValueError(f"the arrays of {MODEL} do not fit its nodes and classes")
    return run
