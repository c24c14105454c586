"""A run as a file for another tool."""

import json
import re
from contextlib import suppress
from pathlib import Path

import pandas as pd

from graphlabel.errors import InputError, first_line
from graphlabel.io import label_studio
from graphlabel.io.files import reading
from graphlabel.io.foreign import to_networkx
from graphlabel.run.corrections import checksum
from graphlabel.run.data import Run
from graphlabel.run.folder import RUN_FILES, copy_access

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_CAPTION_CHARS = 80
_OUR_TASKS = b'[{"data": {"node_id": '
_SEAL = "graphlabel_checksum"
"""An export holds a checksum of its content under this name, by which an edit is noticed."""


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
                f"{file} would be overwritten, but it is an input, a file of a run, or a file "
                "that graphlabel did not export as it now is: name another."
            )
        draft.touch()
        if file.exists():
            copy_access(file, draft)
        writers[file.suffix.lower()](run, draft)
        draft.replace(file)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise InputError(
            f"{file} cannot be written ({first_line(error)}): close it, or name another."
        ) from error


def _is_replaceable(run: Run, file: Path) -> bool:
    """Tell whether a file is empty, or is an unedited export that the run did not read."""
    name, size = file.resolve().name, file.stat().st_size
    if run.record.input_files.get(name) == size or name in run.record.llm:
        return False
    content = file.read_bytes()
    if content.startswith(b"PAR1"):
        with reading(file, "Parquet"):
            frame = pd.read_parquet(file)
            return _SEAL in frame.attrs and frame.attrs[_SEAL] == _checksum(frame)
    body = content.rpartition(b"<!--")[0]
    return not size or content.startswith(_OUR_TASKS) or content == _sealed(body)


def _checksum(frame: pd.DataFrame) -> str:
    return checksum(pd.util.hash_pandas_object(frame).to_numpy().tobytes())


def _sealed(xml: bytes) -> bytes:
    return xml + f"<!-- {_SEAL} {checksum(xml)} -->\n".encode()


def _parquet(run: Run, file: Path) -> None:
    frame = run.to_frame()
    frame.attrs[_SEAL] = _checksum(frame)
    frame.to_parquet(file, index=False)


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
    file.write_bytes(_sealed(file.read_bytes()))


def _label_studio(run: Run, file: Path) -> None:
    tasks = label_studio.tasks(run, run.require_graph().texts)
    file.write_text(json.dumps(tasks, ensure_ascii=False), encoding="utf-8")
