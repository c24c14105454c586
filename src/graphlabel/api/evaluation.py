"""evaluate(): a run's labels against the truth."""

from pathlib import Path

from graphlabel.evaluation.comparison import compare
from graphlabel.evaluation.metrics import Evaluation
from graphlabel.graph.ids import ID_NAMES
from graphlabel.graph.labels import LABEL_NAMES
from graphlabel.graph.table import Table
from graphlabel.io.files import PathLike
from graphlabel.io.labels import LabelSpec, label_table, labels_of
from graphlabel.run.data import Run
from graphlabel.run.files import read_record
from graphlabel.run.folder import LABELS


def evaluate(
    result: Run | PathLike, truth: LabelSpec, *, id: str | None = None, label: str | None = None
) -> Evaluation:
    """Score labels against the truth. Nodes whose label was given are left out.

    Args:
        result: A `Result`, a run's folder, or a table of ids and labels.
        truth: The true labels, as a file, a DataFrame, or a mapping from ids.
        id: The truth's id column, if it has no usual name.
        label: The truth's label column, if it has no usual name.
    """
    if isinstance(result, Run):
        ours = Table("the result", result.frame)
    elif (path := Path(result).expanduser()).is_dir():
        read_record(path)
        ours = label_table(path / LABELS)
    else:
        ours = label_table(path)
    theirs = label_table(truth, id, label)
    ids, classes = (ours.text(ours.require(names)) for names in (ID_NAMES, LABEL_NAMES))
    names = (
        [item.name for item in result.classes]
        if isinstance(result, Run)
        else classes.unique().tolist()
    )
    return compare(ours, labels_of(theirs, ids, names, id, label), theirs.name)
