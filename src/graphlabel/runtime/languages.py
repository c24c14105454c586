"""What a call does about texts that its default models cannot read."""

import logging

import numpy as np

from graphlabel.arrays import Bools, Floats
from graphlabel.encode.languages import MULTILINGUAL
from graphlabel.encode.text import Encoder
from graphlabel.extras import INSTALL_LOCAL, has_local
from graphlabel.run.label_sets import LabelSets
from graphlabel.runtime.encoders import load_encoder

_MOST_SURE = 0.3
"""An unread text's confidence goes at most this share of the way from chance to certainty."""

log = logging.getLogger(__name__)


def multilingual_encoder() -> Encoder:
    log.warning("Many texts are not in English, so they are encoded by %s.", MULTILINGUAL)
    return load_encoder(MULTILINGUAL)


def warn_of_unreading_encoder() -> None:
    cure = "leave out --encoder" if has_local() else INSTALL_LOCAL
    log.warning(
        "The encoder cannot read many of these texts, as they are not in English. Class names "
        "say little about them, so without labels their confidence is kept low. Give some labels, "
        "name a service with --encoder, or %s.",
        cure,
    )


def warn_of_unreading_llm() -> None:
    log.warning("No LLM is asked, as the default one reads only English: name another with --llm.")


def lower_confidence(chances: Floats, unread: Bools, sets: LabelSets | None) -> None:
    """Make the `unread` nodes unsure of their labels, in place, without changing which they get."""
    rows, is_possible = chances[unread], chances.any(0)
    if sets:
        lowered = sets.thresholds + _MOST_SURE * (rows - sets.thresholds)
        chances[unread] = np.minimum(rows, lowered)
        return
    even = 1 / is_possible.sum()
    lead = np.maximum(rows.max(1, keepdims=True) - even, 1e-9)
    kept = np.minimum(_MOST_SURE * (1 - even) / lead, 1)
    chances[unread] = kept * rows + (1 - kept) * even * is_possible
