"""What a run was asked to do, what it spent, and what it found out about its own evidence."""

from dataclasses import dataclass, field, fields
from typing import Annotated, Any, Literal

import msgspec

from graphlabel.graph.nodes import Columns
from graphlabel.run.corrections import Correction

ATTRIBUTE_VIEW = "attribute."
"""This prefix and a column's name denote the view of the column's own values."""


@dataclass(frozen=True)
class Usage:
    """What counted against the caps. Costs are in US dollars, or None if the price is unknown."""

    llm_calls: int = 0
    cached_calls: int = 0
    """How many of `llm_calls` were answered from the cache."""
    unusable_answers: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    encoded_tokens: int = 0
    """The tokens that a service's encoder read."""
    cost: float | None = 0.0
    new_cost: float | None = 0.0
    """The part of `cost` that an earlier run had not already paid."""


@dataclass(frozen=True)
class Audit:
    """What a random sample shows of the nodes whose label was not given. Shares are from 0 to 1."""

    checked: int
    accuracy: float | None
    interval: tuple[float, float]
    """The Clopper-Pearson interval of the accuracy, at 95%."""
    precision: float
    threshold: float | None
    """The confidence from which labels are at least `precision` right, with 95% certainty."""
    coverage: float
    """The share of the nodes at or above the threshold."""
    micro_f1: float | None = None
    """With several labels a node, their micro-F1. `accuracy` then counts wholly right nodes."""


@dataclass(frozen=True, kw_only=True)
class Diagnostics:
    """What a fit found out, as docs/output.md describes it. None means that it does not apply."""

    damping: float | None = None
    weights: dict[str, float] | None = None
    view_weights: dict[str, float] | None = None
    link_worth: dict[str, float] | None = None
    confidence_checked_on: Literal["labels", "answers", "nothing"] | None = None
    llm_trust: float | None = None
    llm_probes: int | None = None
    llm_probes_right: int | None = None
    overruling: bool | None = None
    held_out_agreement: float | None = None
    agreement_shown: float | None = None
    agreement_assumes_random: bool | None = None
    epoch: int | None = None
    silhouette: float | None = None
    validation_accuracy: float | None = None
    prompts_hold: Literal["soft tokens", "text"] | None = None
    feedback_pairs: int | None = None
    llm_weight: float | None = None


@dataclass(frozen=True, kw_only=True)
class RunRecord:
    """How a run was made. A field with no docstring is the keyword of `label` by that name."""

    method: str
    llm: str
    small_llm: bool = False
    """Whether the LLM is too small for its answers to stand."""
    scorer_llm: str | None = None
    budget: int | None
    max_cost: float | None
    discover: bool = False
    num_classes: int | None = None
    min_confidence: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.0
    agreement: float | None = None
    hierarchy: bool = False
    """Whether the classes' names are paths in a tree."""
    instructions: str | None
    encoder: str | None
    """The encoder's name, or None if the run used given features."""
    own_encoder: bool = False
    """Whether the encoder was the user's own object, which cannot be opened by name."""
    encoder_prefix: str = ""
    """What was put before each text for the encoder."""
    encoder_server: str | None = None
    """The address of the encoder, if it is a service's."""
    encoder_price: float | None = None
    """That service's US dollars for a million tokens."""
    unread: bool = False
    """Whether many texts are in a language that the encoder cannot read."""
    seed: Annotated[int, msgspec.Meta(ge=0)]
    columns: Columns
    input_files: dict[str, int] = field(default_factory=dict)
    """The name and size of each file that the graph was read from."""
    constants: dict[str, bool | int | float | str]
    """The method's settings, by name."""
    diagnostics: Diagnostics
    predicted: bool = False
    """Whether the labels come from another run's model."""
    corrections: tuple[Correction, ...] = ()
    """The corrections that the labels take into account."""
    earlier_audit: Audit | None = None
    """An audit of the labels as they were before a refit."""

    def to_json(self) -> dict[str, Any]:
        """Give the `settings` of run.json, where the method's own are under its name."""
        settings: dict[str, Any] = msgspec.to_builtins(self, enc_hook=lambda number: number.item())
        found = {name: x for name, x in settings.pop("diagnostics").items() if x is not None}
        settings[self.method] = settings.pop("constants") | found
        return settings

    @classmethod
    def from_json(cls, settings: dict[str, Any]) -> "RunRecord":
        own, found = settings[settings["method"]], {item.name for item in fields(Diagnostics)}
        constants = {name: value for name, value in own.items() if name not in found}
        return msgspec.convert(settings | {"constants": constants, "diagnostics": own}, cls)
