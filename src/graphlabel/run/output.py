"""What links() and complete() give: a table, and what was spent on it."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from graphlabel.run.files import write_run
from graphlabel.run.record import RunRecord, Usage

LINKS, TEXTS = "links.csv", "texts.csv"


@dataclass(frozen=True, eq=False)
class Output:
    """A table of scored links or completed texts, and what was spent on it."""

    file_name: str
    frame: pd.DataFrame
    usage: Usage
    record: RunRecord
    seconds: dict[str, float]

    def to_frame(self) -> pd.DataFrame:
        """Give the table, with the columns of links.csv or of texts.csv."""
        return self.frame.copy()

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the table and run.json, replacing earlier ones and leaving other files alone."""
        record = {**asdict(self.usage), "settings": self.record.to_json(), "seconds": self.seconds}
        write_run(Path(folder).expanduser(), record, {self.file_name: self.frame})
