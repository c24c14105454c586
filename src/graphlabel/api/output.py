"""What links() and complete() give: a table, and what was spent on it."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from graphlabel.io.files import PathLike
from graphlabel.result import Usage
from graphlabel.store.run import write_run

LINKS, TEXTS = "links.csv", "texts.csv"


@dataclass(frozen=True, eq=False)
class Output:
    file_name: str
    frame: pd.DataFrame
    usage: Usage
    settings: dict[str, Any]
    seconds: dict[str, float]

    def to_frame(self) -> pd.DataFrame:
        return self.frame.copy()

    def save(self, folder: PathLike) -> None:
        """Write the table and run.json, replacing earlier ones and leaving other files alone."""
        record = {**asdict(self.usage), "settings": self.settings, "seconds": self.seconds}
        write_run(Path(folder).expanduser(), self.file_name, self.frame, record, {})
