"""The keywords of the public calls, as types. The docstring of `label` explains each one.

A call gives another type with `dry_run=True`, so it has overloads, and these keep them short.
"""

from collections.abc import Iterable
from typing import TypedDict

from graphlabel.graph.nodes import Names
from graphlabel.io.files import PathLike
from graphlabel.methods.settings import SettingValues
from graphlabel.progress import Progress
from graphlabel.runtime.encoders import EncoderSpec
from graphlabel.runtime.llms import LLMSpec

NodeIds = Iterable[str | int]


class _Common(TypedDict, total=False):
    llm: LLMSpec
    base_url: str | None
    budget: int | None
    max_cost: float | None
    instructions: str | None
    encoder: EncoderSpec
    cache_dir: PathLike | None
    ray: str | None
    progress: Progress


class _Reading(TypedDict, total=False):
    id: str | None
    text: Names
    label: str | None
    link_by: Names
    keep: Names


class _Fitting(_Common, total=False):
    method_settings: SettingValues | None
    scorer_llm: LLMSpec
    seed: int


class RetrieverKeywords(_Fitting, _Reading, total=False):
    min_confidence: float
    ask_about: NodeIds | None


class LabelKeywords(RetrieverKeywords, total=False):
    method: str
    attributes: Names
    multi_label: bool
    discover: bool
    num_classes: int | None
    agreement: float | None


class LinkKeywords(_Fitting, total=False):
    method: str
    top: int | None


class CompleteKeywords(_Fitting, total=False):
    method: str
    opening: float


class PredictKeywords(_Common, _Reading, total=False):
    min_confidence: float | None
    seed: int | None
