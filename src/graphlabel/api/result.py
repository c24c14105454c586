"""The one result type, with all that can be done with it."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from graphlabel.api.queue import review_queue
from graphlabel.classes import class_indices
from graphlabel.encode.text import Encoder
from graphlabel.evaluation import audit
from graphlabel.graph.ids import locate, require_nodes
from graphlabel.io import exports
from graphlabel.io.classes import ClassSpec
from graphlabel.io.files import PathLike
from graphlabel.report import page
from graphlabel.result import Labelling
from graphlabel.store.corrections import Decision

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False)
class Result(Labelling):
    unreviewed: Result | None = None
    """In a run with corrections: the run as it was without any."""
    encoder: Any = None
    """The one that made the vectors. It is not saved."""
    saved_decisions: list[Decision] | None = None
    """What its folder held when it was loaded, which may be more than it has learned from."""
    unsaved_decisions: tuple[Decision, ...] = ()
    """Those that `refit` has added since."""

    def save(self, folder: PathLike) -> Result:
        """Write the run, replacing an earlier one whole and leaving other files alone.

        Corrections that the folder holds are applied first. Gives the result that was written.
        """
        from graphlabel.api.saving import save

        return save(self, Path(folder).expanduser())

    def predict(self, graph: Any, **options: Any) -> Any:
        """Label new nodes with the model as it is, giving a `Result` for those nodes alone.

        Their edges may point at this run's nodes. The keywords are `min_confidence`, and those of
        `label` for the LLM, which is `none` by default, the encoder and the cache.
        """
        from graphlabel.api.prediction import predict

        self._warn_if_behind()
        return predict(self, graph, **options)

    def refit(
        self, labels: Any = None, *, classes: ClassSpec = None, encoder: Encoder | None = None
    ) -> Result:
        """The run after it has learned from corrections. No LLM is asked.

        `labels` is a file, a table or labels by id. `classes` gives new descriptions, as a file or
        a mapping from names. They need `encoder` only in a loaded run that used your own.
        """
        from graphlabel.api.revision import Reviser, decisions_from, descriptions_from

        more = [] if labels is None else decisions_from(self, labels)
        if classes is not None:
            more += descriptions_from(self, classes, [*self._decisions, *more])
        result = Reviser(self, encoder).revised([*self._decisions, *more])
        return replace(result, unsaved_decisions=(*self.unsaved_decisions, *more))

    def review_queue(self, count: int = 50) -> list[str]:
        """The ids of the nodes most worth checking, the worthiest first."""
        decided = [x["node"] for x in self._decisions if "node" in x]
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
        self._warn_if_behind()
        exports.export(self, Path(file).expanduser())

    def to_networkx(self, graph: Any = None) -> Any:
        """Your networkx graph, or a new one, with the columns of labels.csv on its nodes."""
        return exports.to_networkx(self, graph)

    def to_pyg(self, data: Any = None) -> Any:
        """Your PyG `Data`, or a new one, with `pred`, `probabilities` and `class_names`."""
        return exports.to_pyg(self, data)

    def _repr_html_(self) -> str:
        return page.summary(self)

    @property
    def _decisions(self) -> list[Decision]:
        applied: list[Decision] = self.settings.get("corrections", [])
        return applied if self.saved_decisions is None else self.saved_decisions

    def _warn_if_behind(self) -> None:
        if self._decisions != self.settings.get("corrections", []):
            log.warning("The run has corrections that it has not learned from yet: refit it.")
