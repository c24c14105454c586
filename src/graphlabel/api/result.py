"""The one result type, with all that can be done with it, and its files."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from graphlabel.api.queue import review_queue
from graphlabel.arrays import packed, unpacked
from graphlabel.classes import Class, class_indices
from graphlabel.evaluation import audit
from graphlabel.graph.ids import locate, require_nodes
from graphlabel.graph.parts import from_arrays, to_arrays
from graphlabel.io import exports
from graphlabel.io.files import PathLike
from graphlabel.report import page
from graphlabel.result import Evidence, Labelling, Usage
from graphlabel.store import corrections, run

_UNREVIEWED = "unreviewed."


@dataclass(frozen=True, eq=False, repr=False)
class Result(Labelling):
    unreviewed: Result | None = None
    """In a run with corrections: the run as it was without any."""
    encoder: Any = None
    """The one that made the vectors. It is not saved."""

    def save(self, folder: PathLike) -> Result:
        """Write the run, replacing an earlier one whole and leaving other files alone.

        Corrections that the folder holds are applied first. Gives the result that was written.
        """
        path, result = Path(folder).expanduser(), self
        decisions = corrections.read(path)
        if decisions is not None and decisions != self.settings.get("corrections", []):
            from graphlabel.api.revision import Reviser

            result = Reviser(self).revised(decisions, learn=self.settings["method"] == "auto")
        arrays = result._arrays()
        if first := result.unreviewed:
            arrays |= {_UNREVIEWED + name: array for name, array in first._arrays().items()}
            about = {"classes": list(map(asdict, first.classes)), "settings": first.settings}
            arrays[_UNREVIEWED + "record"] = packed(about)
        files = {run.MODEL: arrays, run.REPORT: page.report(result)}
        if result.graph:
            files[run.GRAPH] = to_arrays(result.graph)
        record = {
            "nodes": len(result.ids),
            **asdict(result.usage),
            **result.cross_validation(),
            "settings": result.settings,
            "classes": json.loads(result.class_table().to_json(orient="records")),
            "seconds": result.seconds,
        }
        run.write_run(path, run.LABELS, result.to_frame(), record, files)  # type: ignore[arg-type]
        if decisions is None and result.unreviewed:
            corrections.change(path, lambda _: result.settings["corrections"])
        return result

    def predict(self, graph: Any, **options: Any) -> Any:
        """Label new nodes with the model as it is, giving a `Result` for those nodes alone.

        Their edges may point at this run's nodes. The keywords are `min_confidence`, and those of
        `label` for the LLM, which is `none` by default, the encoder and the cache.
        """
        from graphlabel.api.prediction import predict

        return predict(self, graph, **options)

    def refit(self, labels: Any = None) -> Result:
        """With these corrections too, from a file, a table or labels by id. No LLM is asked."""
        from graphlabel.api.revision import Reviser, decisions_from

        more = [] if labels is None else decisions_from(self, labels)
        return Reviser(self).revised([*self.settings.get("corrections", []), *more])

    def review_queue(self, count: int = 50) -> list[str]:
        """The ids of the nodes most worth checking, the worthiest first."""
        decided = [x["node"] for x in self.settings.get("corrections", []) if "node" in x]
        nodes = locate(self.ids, pd.Series(decided, dtype="str"))
        return [self.ids[node] for node in review_queue(self, nodes[nodes >= 0], count)]

    def audit_sample(self, count: int) -> list[str]:
        """The ids of random nodes to check, none of them given. A longer list extends a shorter."""
        return [self.ids[node] for node in audit.order(self)[:count]]

    def audit(self, checked: Mapping[Any, str], precision: float = 0.9) -> audit.Audit:
        """From the true labels, by id, of the start of `audit_sample`."""
        nodes = require_nodes(self.ids, checked, "checked").tolist()
        truth = class_indices(self.classes, list(map(str, checked.values()))).tolist()
        return audit.audit(self, dict(zip(nodes, truth, strict=True)), precision)

    def export(self, file: PathLike) -> None:
        """As `.parquet`, as `.graphml` for Gephi, or as `.json` tasks for Label Studio."""
        exports.export(self, Path(file).expanduser())

    def to_networkx(self, graph: Any = None) -> Any:
        """Your networkx graph, or a new one, with the columns of labels.csv on its nodes."""
        return exports.to_networkx(self, graph)

    def to_pyg(self, data: Any = None) -> Any:
        """Your PyG `Data`, or a new one, with `pred`, `probabilities` and `class_names`."""
        return exports.to_pyg(self, data)

    def _repr_html_(self) -> str:
        return page.summary(self)

    def _arrays(self) -> dict[str, Any]:
        return {
            "ids": packed([*self.ids, *self.cited]),
            "probabilities": self.probabilities,
            "given": self.given,
            "answers": self.answers,
            **{name: array for name, array in vars(self.evidence).items() if array is not None},
            **{f"model.{name}": array for name, array in self.model.items()},
        }


def load(folder: PathLike) -> Result:
    """Open a saved run."""
    path = Path(folder).expanduser()
    record, arrays = run.read_record(path), run.read_arrays(path / run.MODEL)
    graph = from_arrays(run.read_arrays(path / run.GRAPH)) if run.GRAPH in record["files"] else None

    def opened(record: dict[str, Any], arrays: dict[str, Any]) -> Result:
        ids, count = unpacked(arrays["ids"]), len(arrays["given"])
        return Result(
            ids=ids[:count],
            cited=ids[count:],
            classes=tuple(Class(c["name"], c["description"], c["new"]) for c in record["classes"]),
            probabilities=arrays["probabilities"],
            given=arrays["given"],
            answers=arrays["answers"],
            evidence=Evidence(*(arrays.get(field.name) for field in fields(Evidence))),
            usage=Usage(**{field.name: record[field.name] for field in fields(Usage)}),
            settings=record["settings"],
            seconds=record["seconds"],
            model=_under("model.", arrays),
            graph=graph,
        )

    if first := _under(_UNREVIEWED, arrays):
        unreviewed = opened(record | unpacked(first["record"]), first)
        return replace(opened(record, arrays), unreviewed=unreviewed)
    return opened(record, arrays)


def _under(prefix: str, arrays: dict[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(prefix): x for name, x in arrays.items() if name.startswith(prefix)}
