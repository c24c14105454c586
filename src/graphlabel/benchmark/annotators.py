"""The LLM for a run: any spec, the answers recorded in a set's folder, or a simulation."""

import re
from pathlib import Path

import numpy as np

from graphlabel.benchmark.datasets import Dataset, find_file
from graphlabel.errors import InputError
from graphlabel.llm.recorded import RecordedLLM
from graphlabel.runtime.llms import SERVICES, LLMSpec, load_llm


def open_llm(spec: str, folder: Path, data: Dataset, base_url: str | None) -> LLMSpec:
    """Open the LLM that a benchmark names.

    Beyond the usual specs, `recorded:MODEL` reads the `llm_answers` file in the data set's folder,
    and `simulated:ACCURACY[,BIAS]` makes answers from the true labels.
    """
    kind, _, rest = spec.partition(":")
    if kind == "simulated":
        return _simulated(spec, data)
    if kind == "recorded" and "#" not in rest and (file := find_file(folder, "llm_answers")):
        spec = f"recorded:{file}#{rest}"
    return load_llm(spec, base_url=base_url if kind in SERVICES else None)


def _simulated(spec: str, data: Dataset) -> RecordedLLM:
    """Simulate an LLM that errs at random, from the spec `simulated:ACCURACY[,BIAS]`.

    A share BIAS of its errors on each class go to one fixed rival class. A real LLM also errs where
    the text misleads, which this cannot show.
    """
    share = r"(0?\.\d+|0|1(?:\.0*)?)"
    parts = re.fullmatch(f"simulated:{share}(?:,{share})?", spec)
    if not parts:
        raise InputError(f"A simulated LLM takes shares, as in simulated:0.8,0.5; got {spec!r}.")
    accuracy, bias = map(float, parts.groups("0"))
    rng, count, truth = np.random.default_rng(0), len(data.classes), data.truth
    biased = rng.random(len(truth)) < bias
    rival_offsets = rng.integers(1, count, count)
    offsets = np.where(biased, rival_offsets[truth], rng.integers(1, count, len(truth)))
    answers = np.where(rng.random(len(truth)) < accuracy, truth, (truth + offsets) % count)
    names = (data.classes[answer].name for answer in answers)
    return RecordedLLM(spec, dict(zip(data.graph.ids, names, strict=True)), {})
