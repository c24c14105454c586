"""A person's decisions about a run, in the order made. Later runs leave this file alone."""

import json
from collections.abc import Callable
from pathlib import Path

from graphlabel.errors import InputError, RunError, first_line
from graphlabel.store.folder import recover, replacing

FORMAT_VERSION = 2
"""Version 1 is the same, but has no `describe`."""
CORRECTIONS = "corrections.json"

Decision = dict[str, str]
"""`node`, `label` and a hash of its `text`; or `rename` and `to`, which may merge; or `dismiss`;
or `describe`, with the description that it `was` and the one that it is `now`, which may be blank.
`members` is JSON: for each of those that names a discovered class, the ids of some of its nodes."""

_KINDS = ({"node", "label", "text"}, {"rename", "to"}, {"dismiss"}, {"describe", "was", "now"})
NAMING_PARTS = ("label", "rename", "to", "dismiss", "describe")
"""The parts of a decision that name a class."""


def read(folder: Path) -> list[Decision] | None:
    """None if no decision has ever been made."""
    recover(folder)
    return _read(folder / CORRECTIONS)


def change(folder: Path, edit: Callable[[list[Decision]], list[Decision]]) -> list[Decision]:
    """On disk before it returns, whatever other processes do meanwhile."""
    try:
        with replacing(folder) as draft:
            decisions = edit(_read(folder / CORRECTIONS) or [])
            whole = {"format_version": FORMAT_VERSION, "decisions": decisions}
            (draft / CORRECTIONS).write_text(json.dumps(whole, indent=1), encoding="utf-8")
    except OSError as error:
        raise RunError(f"The decision could not be written ({first_line(error)}).") from error
    return decisions


def _is_complete(decision: Decision) -> bool:
    blank = {part for part, text in decision.items() if not text.strip()}
    return set(decision) - {"members"} in _KINDS and blank <= {"was", "now"}


def _read(file: Path) -> list[Decision] | None:
    if not file.exists():
        return None
    try:
        whole = json.loads(file.read_bytes())
        newer, decisions = whole["format_version"] > FORMAT_VERSION, list(whole["decisions"])
        if not newer and not all(map(_is_complete, decisions)):
            raise ValueError("a decision is incomplete")
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{file} is not a list of graphlabel's corrections ({first_line(error)}): mend it, "
            "or move it away."
        ) from error
    if newer:
        raise InputError(f"{file} was written by a newer graphlabel: upgrade to use it.")
    return decisions
