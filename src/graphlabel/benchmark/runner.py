"""The runner of benchmark cases, which keeps each finished run until its data or code change."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cache, lru_cache
from itertools import compress, product
from pathlib import Path
from typing import Any

import numpy as np

from graphlabel.api.labelling import label
from graphlabel.api.result import Result
from graphlabel.benchmark.annotators import open_llm
from graphlabel.benchmark.cases import Case, each_value
from graphlabel.benchmark.datasets import Dataset, changed, read_dataset, read_descriptions
from graphlabel.benchmark.figures import answer_figures, figures, spent
from graphlabel.benchmark.splits import Split, draw_split
from graphlabel.benchmark.tasks import OTHER_TASKS
from graphlabel.cache import key
from graphlabel.classes import name_key
from graphlabel.errors import InputError
from graphlabel.llm.recorded import RecordedLLM
from graphlabel.methods.base import TakesFeedback
from graphlabel.methods.incontext.method import InContextMethod
from graphlabel.methods.openworld.settings import Training
from graphlabel.methods.registry import METHODS, check_installed, find_method
from graphlabel.methods.settings import parse_settings
from graphlabel.progress import Progress
from graphlabel.run.folder import check_writable, replacing
from graphlabel.runtime.llms import LLMSpec
from graphlabel.validation import check_number

FORMAT_VERSION = 1

_IN_CONTEXT_PROTOCOLS = ("in-context", *OTHER_TASKS)
_QUESTIONS_A_TEST = 8
"""In-context protocols budget this many questions for each test item by default.

That is enough for any of the methods to reach every test item.
"""
Run = tuple[Case, dict[str, Any]]


@cache
def _source_digest() -> str:
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return key(*(file.read_text("utf-8") for file in files)).hex()


class Runner:
    """A runner of cases through the public calls, which saves each run's figures in `out`."""

    def __init__(self, out: Path, cache_dir: Path | None, base_url: str | None) -> None:
        self._out, self._cache_dir, self._base_url = out, cache_dir, base_url
        self._dataset = lru_cache(2)(read_dataset)
        self._llm = lru_cache(2)(self._open_llm)

    def measure(self, cases: Sequence[Case], seeds: int, progress: Progress) -> list[Run]:
        """Give the figures of every case at each seed, reusing those of runs that are saved."""
        check_number("--seeds", seeds, least=1, whole=True)
        check_writable(self._out)
        for case in cases:
            check_installed(case.method)
        runs = []
        for case in map(self._tuned, cases):
            for seed in range(seeds):
                runs.append((case, self._figures(case, seed)))
                progress("Runs", len(runs), len(cases) * seeds)
        return runs

    def _tuned(self, case: Case) -> Case:
        """Give the case with the settings that do best on the validation split, at seed 0."""
        grid = product(*map(each_value, case.settings))
        options = [replace(case, settings=settings) for settings in grid]
        if len(options) == 1:
            return case
        if "validation" not in self._figures(options[0], 0):
            raise InputError("Choosing among settings needs validation labels: use --sweep.")
        return max(options, key=lambda option: self._figures(option, 0)["validation"])

    def _figures(self, case: Case, seed: int) -> dict[str, Any]:
        files = [(f.name, f.stat().st_mtime_ns) for f in sorted(Path(case.folder).glob("*.*"))]
        inputs = asdict(case), seed, self._base_url, files, _source_digest()
        name = key(FORMAT_VERSION, *inputs).hex()[:24] + ".json"
        if not (self._out / name).exists():
            record = {"format_version": FORMAT_VERSION, "case": asdict(case), "seed": seed}
            text = json.dumps(record | {"figures": self._run(case, seed)})
            with replacing(self._out) as draft:
                (draft / name).write_text(text)
        return dict(json.loads((self._out / name).read_text())["figures"])

    def _open_llm(self, spec: str, folder: Path) -> LLMSpec:
        return open_llm(spec, folder, self._dataset(folder, ()), self._base_url)

    def _run(self, case: Case, seed: int) -> dict[str, Any]:
        if case.protocol not in OTHER_TASKS:
            result, data, split = self.label(case, seed)
            found = figures(result, data, split, case.protocol == "open-world")
            if case.protocol != "open-world" and np.any(result.answers >= 0):
                found |= answer_figures(result, data, split, self._llm(case.llm, Path(case.folder)))
            return found | spent(result)
        data, rng = self._dataset(Path(case.folder), case.link_by), np.random.default_rng(seed)
        graph = replace(changed(data.graph, case.change, rng), labels=[""] * len(data.graph))
        return OTHER_TASKS[case.protocol](graph, case.test, rng, **self._options(case, seed))

    def label(self, case: Case, seed: int) -> tuple[Result, Dataset, Split]:
        """Draw a case's split and label its graph, and give the result, the data and the split."""
        data, rng = self._dataset(Path(case.folder), case.link_by), np.random.default_rng(seed)
        split, open_world = draw_split(data, case, rng), case.protocol == "open-world"
        graph, given, options = data.graph, split.given, self._options(case, seed)
        method = find_method(METHODS, case.method)
        if not isinstance(method.settings, Training):  # The open-world methods take raw features.
            graph = data.reduced
        elif open_world:  # These methods hold out their validation labels themselves.
            given = given | split.valid
            options["method_settings"].setdefault("validation", 0.5)
        shown = [name * known for name, known in zip(graph.labels, given.tolist(), strict=True)]
        about = read_descriptions(Path(case.folder)) if case.described else {}
        seen = [data.classes[index].name for index in split.seen]
        tested = compress(graph.ids, split.test) if isinstance(method, InContextMethod) else None
        result = label(
            replace(changed(graph, case.change, rng), labels=shown),
            {name: about.get(name_key(name), "") for name in seen},
            discover=open_world,
            num_classes=len(data.classes) if open_world and not case.unknown_count else None,
            agreement=case.agreement,
            ask_about=tested,
            **options,
        )
        return result, data, split

    def _options(self, case: Case, seed: int) -> dict[str, Any]:
        folder, method = Path(case.folder), METHODS.get(case.method)
        budget = int(case.budget) if case.budget else None
        in_context = isinstance(method, InContextMethod) and case.protocol in _IN_CONTEXT_PROTOCOLS
        if budget is None and in_context:
            budget = _QUESTIONS_A_TEST * case.test
        scoring = case.scorer and isinstance(method, TakesFeedback)
        llm = self._llm(case.llm, folder)
        if case.change == "no-confidence" and isinstance(llm, RecordedLLM):
            llm = RecordedLLM(case.llm, llm.answers, {})
        settings = parse_settings(case.settings)
        if case.method == "auto" and case.protocol not in ("links", "complete"):
            # An answer from another case may have been shown labels that this one hides.
            settings["reuse"] = "false"
        return {
            "method": case.method,
            "method_settings": settings,
            "llm": llm,
            "scorer_llm": (self._llm(case.scorer, folder) or "none") if scoring else None,
            "budget": budget,
            "seed": seed,
            "cache_dir": self._cache_dir,
        }
