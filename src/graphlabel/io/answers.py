"""A table of recorded answers: `id`, `model`, `answer`, and optionally `confidence`."""

import logging
import os

import pandas as pd

from graphlabel.chances import stated_chance
from graphlabel.errors import InputError
from graphlabel.graph.ids import ID_NAMES, read_ids
from graphlabel.graph.table import Table, examples
from graphlabel.io.tables import read_table

_FROM_A_RUN = "llm_answer"
_ANSWER_NAMES = ("answer", _FROM_A_RUN, "response", "reply")

_NO_VALUE = "(?:nan|#?n/?a|null|none|-)?"

log = logging.getLogger(__name__)


def read_answers(spec: str) -> tuple[dict[str, str], dict[str, float]]:
    """Read an LLM's recorded answers and any confidences, each by node id, from `FILE#MODEL`.

    The model may be left out where the table has only one.
    """
    path, model = spec.rsplit("#", 1) if "#" in spec and not os.path.exists(spec) else (spec, "")
    if not path:
        raise InputError("--llm recorded needs a table, as in recorded:answers.csv#MODEL.")
    table = read_table(path, [*ID_NAMES, *_ANSWER_NAMES, "model", "confidence"])
    if table.is_ours and table.find([_FROM_A_RUN]):  # Its other columns may be the user's own.
        table = Table(table.name, table.frame[["id", _FROM_A_RUN]])
    column = table.require(_ANSWER_NAMES)
    rows = pd.DataFrame({"id": table.text(table.require(ID_NAMES)), "answer": table.text(column)})
    # The confidence in a run's labels.csv is graphlabel's, and not the LLM's.
    stated = column != _FROM_A_RUN and table.find(["confidence"])
    rows["confidence"] = table.text(stated) if stated else ""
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
    rows = rows.drop_duplicates(["id", "answer"])
    rows = rows.set_axis(read_ids(Table(table.name, rows), "id"))
    chances = _chances(rows["confidence"], table.name)
    return dict(zip(rows.index, rows["answer"], strict=True)), chances


def _chances(cells: "pd.Series[str]", name: str) -> dict[str, float]:
    """Parse confidences as probabilities, by id. If any is invalid, warn and give none.

    They may be shares such as 0.9 or 0,9, or percentages with or without their sign.
    """
    cells = cells.str.normalize("NFKC")
    cells = cells[~cells.str.fullmatch(_NO_VALUE, case=False)]
    bare = pd.to_numeric(cells.str.replace(",", "."), errors="coerce").dropna()
    # Among percentages a bare 8 is one too. Elsewhere it may be a rating from 1 to 10.
    signed = cells.str.rstrip("% ") + "%" if len(bare) and bare.median() > 10 else cells
    chances = signed.map(stated_chance)
    if not (valid := chances.notna()).all():
        log.warning(
            "The confidence column of %s is not used, as it has %s: write chances from 0 to 1.",
            name,
            examples(cells[~valid]),
        )
        return {}
    return dict(zip(chances.index, chances.tolist(), strict=True))
