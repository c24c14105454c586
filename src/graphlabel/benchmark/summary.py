"""The runs of each case as one row of text: means, with the deviation of the first figure."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import pandas as pd

from graphlabel.benchmark.runner import Run
from graphlabel.benchmark.tasks import OTHER_TASKS


def summarise(runs: Sequence[Run]) -> pd.DataFrame:
    """Make a text row for each case, with its means and the first figure's standard deviation."""
    rows = []
    for case, group in groupby(runs, key=lambda run: run[0]):
        figures = pd.DataFrame([run[1] for run in group]).select_dtypes("number")
        means = {str(name): f"{mean:.1f}" for name, mean in figures.mean().items()}
        if len(figures) > 1:
            means[figures.columns[0]] += f" ± {figures.iloc[:, 0].std():.1f}"
        means["questions"] = means["questions"].removesuffix(".0")
        what = {
            "set": Path(case.folder).name,
            "method": case.method,
            "LLM": case.llm,
            "budget": case.budget,
            "labels": case.labels * (case.protocol not in OTHER_TASKS),
            "change": case.change.removeprefix("none"),
            "classes given": "described" * case.described,
            "linked by": ", ".join(case.link_by),
            "settings": " ".join(case.settings),
        }
        rows.append(what | means)
    table = pd.DataFrame(rows).fillna("")
    return table.loc[:, (table != "").any()]
