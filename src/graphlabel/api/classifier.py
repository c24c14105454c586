"""graphlabel as a scikit-learn classifier of texts."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from graphlabel.api.inputs import like_saved, text_frame
from graphlabel.api.labelling import label
from graphlabel.classes import class_indices, name_key
from graphlabel.errors import InputError
from graphlabel.graph.core import Graph
from graphlabel.graph.keys import NO_ID
from graphlabel.graph.nodes import Columns, Names
from graphlabel.graph.order import canonical_order
from graphlabel.graph.parts import subgraph
from graphlabel.graph.table import cell_text, is_list
from graphlabel.io.classes import read_classes
from graphlabel.io.files import PathLike
from graphlabel.methods.settings import SettingValues
from graphlabel.runtime.encoders import EncoderSpec
from graphlabel.runtime.llms import LLMSpec

Texts = pd.DataFrame | Iterable[str]


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier of texts that learns from few labels, from unlabelled texts and from an LLM.

    `X` is a list of texts, or a DataFrame. In `y`, a row with no label has None, NaN or "".

    Args:
        classes: Names, a mapping from names to descriptions, or a file. They
            are added to those of `y`.
        llm: The LLM that `fit` may ask, as for `label`. By default there is none. `predict` never
            asks it.
        random_state: The seed of every random choice.

    The other parameters are the keywords of `label`.

    Attributes:
        classes_: The classes, sorted, in the order of the columns of `predict_proba`.
        result_: The `Result` for the rows that were fitted.
    """

    def __init__(
        self,
        classes: PathLike | Sequence[Any] | Mapping[Any, str] | None = None,
        *,
        text: Names = None,
        link_by: Names = None,
        attributes: Names = None,
        llm: LLMSpec = None,
        budget: int | None = None,
        max_cost: float | None = None,
        instructions: str | None = None,
        encoder: EncoderSpec = None,
        method_settings: SettingValues | None = None,
        cache_dir: PathLike | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.classes, self.text, self.link_by = classes, text, link_by
        self.attributes = attributes
        self.llm, self.budget, self.max_cost = llm, budget, max_cost
        self.instructions, self.encoder = instructions, encoder
        self.method_settings, self.cache_dir = method_settings, cache_dir
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def fit(self, X: Texts, y: ArrayLike | None = None) -> Self:
        """Learn from the texts, from any labels in `y`, and from the classes' names."""
        if y is None and self.classes is None:
            raise InputError("Classifier requires y to be passed, but the target y is None.")
        frame = _frame(X)
        given, is_known = _targets([None] * len(frame) if y is None else y)
        check_consistent_length(frame, given)
        described = self._descriptions()
        known = np.array([*given[is_known].tolist(), *described])
        check_classification_targets(known)
        classes, codes = np.unique(known, return_inverse=True)
        names = list(map(cell_text, classes))
        if len(set(map(name_key, names))) < len(names):
            raise InputError("Some classes differ only in case or spacing: spell each in one way.")
        described = dict.fromkeys(names, "") | {cell_text(k): x for k, x in described.items()}
        # The reader gets numbers, since it might take a name for a list or for a missing label.
        labels = pd.DataFrame({"id": np.flatnonzero(is_known), "label": codes[: is_known.sum()]})
        columns = Columns(text=self.text, link_by=self.link_by, attributes=self.attributes)
        graph = _graph(frame, columns, labels)
        graph = replace(graph, labels=[code and names[int(code)] for code in graph.labels])
        options = self.get_params(deep=False)
        seed = options.pop("random_state") or 0
        del options["classes"], options["text"], options["link_by"], options["attributes"]
        self.result_, self.classes_ = label(graph, described, seed=seed, **options), classes
        return self

    def _descriptions(self) -> dict[Any, str]:
        """Give the description of each listed class, by its value in `y`."""
        spec = self.classes
        if isinstance(spec, Mapping):
            return dict(spec)
        if isinstance(spec, Sequence | np.ndarray) and not all(isinstance(x, str) for x in spec):
            return dict.fromkeys(spec, "")
        return {item.name: item.description for item in read_classes(spec, [])}

    def predict_proba(self, X: Texts) -> NDArray[np.float64]:
        """Give each text's probability for each of `classes_`."""
        check_is_fitted(self)
        result, frame = self.result_, _frame(X)
        saved = result.record.columns
        graph = _graph(
            frame, like_saved(Columns(), saved) if isinstance(X, pd.DataFrame) else Columns()
        )
        # In a canonical order, not even the rounding depends on the order of the rows.
        order = canonical_order(graph)
        graph = replace(subgraph(graph, order), ids=[f"new {at}" for at in range(len(graph))])
        labelled = result.predict(graph, max_cost=self.max_cost, cache_dir=self.cache_dir)
        found = labelled.probabilities[np.argsort(order)]
        columns = class_indices(result.classes, list(map(cell_text, self.classes_)))
        chances = found[:, columns].astype(np.float64)
        return np.asarray(chances / chances.sum(1, keepdims=True))

    def predict(self, X: Texts) -> NDArray[Any]:
        """Give each text's likeliest class."""
        likeliest = self.predict_proba(X).argmax(1)
        return np.asarray(self.classes_[likeliest])


def _frame(texts: Texts) -> pd.DataFrame:
    if isinstance(texts, pd.DataFrame):
        return texts.reset_index(drop=True)
    is_column = isinstance(texts, np.ndarray) and texts.shape[1:] == (1,)
    return text_frame(np.ravel(texts) if is_column else texts).reset_index(drop=True)  # type: ignore[call-overload]


def _graph(frame: pd.DataFrame, columns: Columns, labels: pd.DataFrame | None = None) -> Graph:
    """Read rows by their numbers, since a resampled table may repeat its ids."""
    return Graph.from_pandas(
        frame,
        labels=labels,
        id=NO_ID,
        text=columns.text or (frame.columns.astype(str).tolist() if frame.shape[1] == 1 else None),
        label="none",
        link_by=columns.link_by,
        attributes=columns.attributes,
    )


def _targets(y: Any) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Give the targets, and which are known. Among names, -1 is scikit-learn's "unlabelled"."""
    given = column_or_1d(np.asarray(y, dtype=object), warn=True)
    if any(map(is_list, given)):
        raise InputError("Classifier takes one label a row: use label with multi_label=True.")
    among_names = any(isinstance(cell, str) for cell in given)
    unknown = [cell_text(x) == "" or (among_names and x == -1) for x in given]
    return given, ~np.array(unknown, bool)
