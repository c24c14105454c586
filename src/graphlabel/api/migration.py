"""A run that an earlier release stored, brought to today's format as it is opened."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]


def from_version_1(record: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    """The record of a run, and the arrays of its model.npz."""
    settings, arrays = dict(record["settings"]), dict(arrays)
    if settings["llm"].startswith("local:"):  # Its size was not recorded.
        settings["small_llm"] = True
    if "asked" in arrays:
        arrays["stated"] = np.full(len(arrays["asked"]), np.nan)
    if "model.on_smooth" in arrays:
        _split_into_views(arrays, columns=len(settings["columns"].get("link_by") or ()))
    if "auto" in settings:  # These now weigh untrusted answers only, on another scale.
        gone = ("answer_weight", "second_opinion")
        settings["auto"] = {k: x for k, x in settings["auto"].items() if k not in gone}
    classes = [item | {"model_written": False} for item in record["classes"]]
    return record | {"settings": settings, "classes": classes}, arrays


def _split_into_views(arrays: Arrays, columns: int) -> None:
    """`auto` had weights on two vectors, each ending in a row of biases. All links were equal."""
    on_smooth, on_own = arrays.pop("model.on_smooth"), arrays.pop("model.on_own")
    width = len(arrays["model.centre"])
    model = {
        "on.smooth": on_smooth[:-1],
        "on.encoder": on_own[:width],
        "on.topics": on_own[width:-1],
        "bias": on_smooth[-1] + on_own[-1],
        "slip": np.zeros(()),
        "link_strengths": np.ones(1 + columns),
    }
    if "model.members" in arrays:
        model["seeds"] = arrays["model.members"]
    arrays |= {f"model.{name}": array for name, array in model.items()}
