"""The result of labelling, with all that can be done with it."""

from __future__ import annotations

import logging
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack, overload

import numpy as np

from graphlabel.api.inputs import NodeSpec, as_graph
from graphlabel.api.keywords import PredictKeywords
from graphlabel.encode.text import Encoder
from graphlabel.evaluation import audit
from graphlabel.graph.nodes import Columns, Names
from graphlabel.io import exports, foreign
from graphlabel.io.classes import ClassSpec
from graphlabel.io.files import PathLike
from graphlabel.io.labels import LabelSpec
from graphlabel.methods.settings import MethodSettings
from graphlabel.predict import LeastCertainFirst, Prediction
from graphlabel.progress import Progress, silent
from graphlabel.report import page
from graphlabel.review import auditing, editing
from graphlabel.review.queue import review_queue
from graphlabel.review.refit import Corrector
from graphlabel.review.replay import Replay
from graphlabel.review.saving import load_run, save_run
from graphlabel.run.data import Run
from graphlabel.run.record import Audit
from graphlabel.runtime.dry_run import Estimate
from graphlabel.runtime.encoders import EncoderSpec, service_of
from graphlabel.runtime.llms import LLMSpec
from graphlabel.runtime.resources import LLMOptions, RunOptions, open_resources
from graphlabel.runtime.session import Session
from graphlabel.validation import check_number

if TYPE_CHECKING:
    import networkx as nx
    from torch_geometric.data import Data

_DEFAULT_QUESTIONS = 100

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False)
class Result(Run):
    """Every node's label, with its confidence and evidence. `to_frame` gives them as a table."""

    encoder: Encoder | None = None
    """The encoder that made the vectors. It is not saved."""

    @classmethod
    def of(cls, run: Run, encoder: Encoder | None = None) -> Result:
        """Wrap a run's data."""
        return cls(encoder, **{item.name: getattr(run, item.name) for item in fields(Run)})

    def save(self, folder: PathLike) -> Result:
        """Write the run, replacing an earlier one whole and leaving other files alone.

        The corrections of this result and of the folder are merged and applied first. The result
        that was written is returned.
        """
        return Result.of(save_run(self, Path(folder).expanduser(), self.encoder), self.encoder)

    @overload
    def predict(
        self, graph: NodeSpec, *, dry_run: Literal[False] = False, **_: Unpack[PredictKeywords]
    ) -> Result: ...
    @overload
    def predict(
        self, graph: NodeSpec, *, dry_run: Literal[True], **_: Unpack[PredictKeywords]
    ) -> Estimate: ...
    @overload
    def predict(
        self, graph: NodeSpec, *, dry_run: bool, **_: Unpack[PredictKeywords]
    ) -> Result | Estimate: ...
    def predict(
        self,
        graph: NodeSpec,
        *,
        id: str | None = None,
        text: Names = None,
        label: str | None = None,
        link_by: Names = None,
        keep: Names = None,
        min_confidence: float | None = None,
        llm: LLMSpec = None,
        base_url: str | None = None,
        budget: int | None = None,
        max_cost: float | None = None,
        instructions: str | None = None,
        encoder: EncoderSpec = None,
        seed: int | None = None,
        cache_dir: PathLike | None = None,
        ray: str | None = None,
        progress: Progress = silent,
        dry_run: bool = False,
    ) -> Result | Estimate:
        """Label new nodes with the model as it is. Their edges may point at this run's nodes.

        The keywords are those of `label`. By default no LLM is asked, and `min_confidence`,
        `instructions`, `encoder`, `seed` and a DataFrame's columns are the run's. With an LLM, the
        budget is 100.

        Returns:
            A `Result` for the new nodes alone, or with `dry_run`, an `Estimate`.
        """
        self._warn_if_behind()
        graph = as_graph(graph, Columns(id, text, label, link_by, keep=keep), self.record.columns)
        record, prediction = self.record, Prediction(self, graph)
        least = record.min_confidence if min_confidence is None else min_confidence
        check_number("--min-confidence", least, most=1)
        instructions = record.instructions if instructions is None else instructions
        asking = LLMOptions(llm, None, base_url, budget, max_cost, instructions)
        # With another address, a service's encoder is opened anew.
        held = None if base_url and service_of(record.encoder) else self.encoder
        encoder = prediction.encoder(encoder or held)
        options = RunOptions(
            encoder, record.seed if seed is None else seed, cache_dir, ray, progress, record
        )
        method = LeastCertainFirst(record.method, MethodSettings())
        resources = open_resources(graph, method, asking, options, _DEFAULT_QUESTIONS)
        if dry_run:
            return prediction.estimate(resources)
        with Session(resources) as session:
            return Result.of(prediction.run(session, least))

    def refit(
        self,
        labels: LabelSpec | None = None,
        *,
        classes: ClassSpec = None,
        encoder: Encoder | None = None,
    ) -> Result:
        """Give the run as it is after learning from corrections. No LLM is asked.

        Args:
            labels: Corrected labels, as a file, a DataFrame, or a mapping from ids.
            classes: New descriptions, as a file or a mapping from names.
            encoder: Your own encoder, which new descriptions need if a loaded run used it.
        """
        corrections = self.log.extended(editing.from_files(self, labels, classes))
        encoder = encoder or self.encoder
        return Result.of(Corrector(self, encoder).corrected(corrections), encoder)

    def review_queue(self, count: int = 50) -> list[str]:
        """List the ids of the nodes that are most worth checking, the worthiest first."""
        check_number("count", count, whole=True)
        decided = np.array(list(Replay(self).labels), np.int64)
        return [self.ids[node] for node in review_queue(self, decided, count)]

    def audit_sample(self, count: int) -> list[str]:
        """List the ids of random nodes to check, none of them given. A longer list extends this."""
        check_number("count", count, whole=True)
        return [self.ids[node] for node in audit.order(self)[:count]]

    def export_audit(self, file: PathLike, count: int = 100) -> None:
        """Write `audit_sample(count)` as `.csv` or `.xlsx`, to fill in and pass to `audit`."""
        check_number("--count", count, least=1, whole=True)
        self._warn_if_behind()
        exports.export_audit(self, auditing.sample(self, count), Path(file).expanduser())

    def audit(self, checked: LabelSpec, precision: float = 0.9) -> Audit:
        """Estimate the accuracy from a random sample.

        Args:
            checked: The true labels of the nodes that `audit_sample` gave, by id, or the file of
                `export_audit`, filled in.
            precision: The share of right labels for which to find a confidence threshold.
        """
        return audit.audit(self, auditing.read_checks(self, checked), precision)

    def export(self, file: PathLike) -> None:
        """Write the run in the format that the file's suffix names.

        That is `.csv`, `.xlsx` or `.parquet` for a table, `.graphml` for Gephi, or `.json` for
        Label Studio. An unedited export is replaced, but never any other file.
        """
        self._warn_if_behind()
        exports.export(self, Path(file).expanduser())

    def to_networkx(self, graph: nx.Graph[Any] | None = None) -> nx.Graph[Any]:
        """Put the columns of labels.csv on the nodes of your networkx graph, or of a new one.

        Where your nodes have an attribute of the same name, ours is called `graphlabel_NAME`.
        """
        return foreign.to_networkx(self, graph)

    def to_pyg(self, data: Data | None = None) -> Data:
        """Put `pred`, `probabilities` and `class_names` on your PyG `Data`, or on a new one.

        Where yours has an attribute of the same name, ours is called `graphlabel_NAME`.
        """
        return foreign.to_pyg(self, data)

    def _repr_html_(self) -> str:
        return page.summary(self)

    def _warn_if_behind(self) -> None:
        if self.pending:
            log.warning("The run has corrections that it has not learned from yet: refit it.")


def load(folder: PathLike) -> Result:
    """Open the run that `Result.save` or `graphlabel label` wrote to a folder."""
    return Result.of(load_run(Path(folder).expanduser()))
