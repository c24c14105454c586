"""A table of recorded answers: `id`, `model` and `answer`."""

import os

import pandas as pd

from graphlabel.errors import InputError
from graphlabel.graph.ids import ID_NAMES, read_ids
from graphlabel.graph.table import Table, examples
from graphlabel.io.tables import read_table

_FROM_A_RUN = "llm_answer"
_ANSWER_NAMES = ("answer", _FROM_A_RUN, "response", "reply")


def read_answers(spec: str) -> dict[str, str]:
    """From `FILE#MODEL`. The model may be left out where the table has only one."""
    path, model = spec.rsplit("#", 1) if "#" in spec and not os.path.exists(spec) else (spec, "")
    if not path:
        raise InputError("--llm recorded needs a table, as in recorded:answers.csv#MODEL.")
    table = read_table(path, [*ID_NAMES, *_ANSWER_NAMES, "model"])
    column = table.require(_ANSWER_NAMES)
    rows = pd.DataFrame({"id": table.text(table.require(ID_NAMES)), "answer": table.text(column)})
    if model or table.find(["model"]):
        models = table.text(table.require(["model"], "Leave out the #MODEL."))
        if model not in set(models) and (model or models.nunique() > 1):
            raise InputError(
                f"{path} has answers from {examples(models, 20)}: name one of them, as in "
                f"recorded:{path}#MODEL."
            )
        rows = rows[models == model] if model else rows
    if column == _FROM_A_RUN:  # There a blank is a node that was not asked about.
        rows = rows[rows["answer"] != ""]
    rows = rows.drop_duplicates()
    return dict(zip(read_ids(Table(table.name, rows), "id"), rows["answer"], strict=True))
