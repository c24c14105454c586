"""A run as a file for another tool."""

import json
import re
from pathlib import Path

from graphlabel.errors import InputError, first_line
from graphlabel.io import label_studio
from graphlabel.io.files import reading
from graphlabel.io.foreign import to_networkx
from graphlabel.run.data import Run
from graphlabel.run.folder import RUN_FILES, copy_access

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_CAPTION_CHARS = 80
_OUR_OPENINGS = re.compile(
    rb'\Z|\[\{"data": \{"node_id": |(?=.*attr.name="best_guess")(?=.*attr.name="class")', re.DOTALL
)
"""How an empty file, our Label Studio tasks and our GraphML begin."""


def export(run: Run, file: Path) -> None:
    writers = {".parquet": _parquet, ".graphml": _graphml, ".json": _label_studio}
    if file.suffix.lower() not in writers:
        raise InputError(
            f"Cannot export to {file}: name a .parquet file, a .graphml file for Gephi, or a .json "
            "file for Label Studio."
        )
    draft = file.with_name(f".{file.name}.draft")
    try:
        if file.name.lower() in RUN_FILES or (file.exists() and not _is_replaceable(run, file)):
            raise InputError(
                f"{file} is an input, a file of a run, or some other file that is not an earlier "
                "export, and would be overwritten: name another."
            )
        draft.touch()
        if file.exists():
            copy_access(file, draft)
        writers[file.suffix.lower()](run, draft)
        draft.replace(file)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise InputError(
            f"{file} cannot be written ({first_line(error)}): close it, or name another."
        ) from error


def _is_replaceable(run: Run, file: Path) -> bool:
    """Tell whether a file is an earlier export, and one that the run did not read."""
    from pyarrow import parquet

    if run.record.input_files.get(file.resolve().name) == file.stat().st_size:
        return False
    with file.open("rb") as stream:
        opening = stream.read(4000)
    if not opening.startswith(b"PAR1"):
        return bool(_OUR_OPENINGS.match(opening))
    with reading(file, "Parquet"):
        return bool(parquet.read_schema(file).names == list(run.to_frame()))


def _parquet(run: Run, file: Path) -> None:
    run.to_frame().to_parquet(file, index=False)


def _graphml(run: Run, file: Path) -> None:
    """Write GraphML. Gephi shows `label` as a node's name, so the class goes under `class`."""
    import networkx as nx

    graph = to_networkx(run, None)
    graph.graph.clear()
    for (node, cells), text in zip(graph.nodes(data=True), run.require_graph().texts, strict=True):
        cells["class"], cells["text"] = cells.pop("label", ""), text
        cells["label"] = text.partition("\n")[0][:_CAPTION_CHARS] or node
        cells |= {name: _NOT_XML.sub(" ", x) for name, x in cells.items() if isinstance(x, str)}
    nx.write_graphml(graph, file)


def _label_studio(run: Run, file: Path) -> None:
    tasks = label_studio.tasks(run, run.require_graph().texts)
    file.write_text(json.dumps(tasks, ensure_ascii=False), encoding="utf-8")
