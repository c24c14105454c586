"""evaluate(): a run's labels against the truth."""

from pathlib import Path

from graphlabel.classes import split_labels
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
    result: Run | PathLike,
    truth: LabelSpec,
    *,
    id: str | None = None,
    label: str | None = None,
    multi_label: bool = False,
) -> Evaluation:
    """Score labels against the truth. Nodes whose label was given are left out.

    Args:
        result: A `Result`, a run's folder, or a table of ids and labels.
        truth: The true labels, as a file, a DataFrame, or a mapping from ids.
        id: The truth's id column, if it has no usual name.
        label: The truth's label column, if it has no usual name.
        multi_label: Whether a node may have several labels. A run tells this itself.
    """
    if isinstance(result, Run):
        ours, multi_label = Table("the result", result.frame), multi_label or bool(result.sets)
    elif (path := Path(result).expanduser()).is_dir():
        multi_label |= read_record(path)["settings"]["columns"].get("multi_label", False)
        ours = label_table(path / LABELS)
    else:
        ours = label_table(path)
    ids, labels = (ours.text(ours.require(names)) for names in (ID_NAMES, LABEL_NAMES))
    names = (
        [x.name for x in result.classes] if isinstance(result, Run) else labels.unique().tolist()
    )
    if multi_label:
        names = [name for cell in names for name in split_labels(cell)]
    theirs = label_table(truth, id, label)
    true_labels = labels_of(theirs, ids, names, id, label, multi_label=multi_label)
    return compare(ours, true_labels, theirs.name, multi_label=multi_label)
