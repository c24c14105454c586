"""Opening a user's file, with any failure as a sentence that names it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import chardet

from graphlabel.errors import InputError, as_input_error, first_line
from graphlabel.limits import check_limit

PathLike = str | os.PathLike[str]
_FENCED = re.compile(r"\s*```\w*\s*\n(.*\n)```\s*", re.DOTALL)


@contextmanager
def reading(path: PathLike, kind: str) -> Iterator[Path]:
    """Yield the checked path of a user's file, and turn a failure to read it into InputError.

    `kind` is what the message says that the file should have been.
    """
    file = Path(path).expanduser()
    if file.is_dir():
        raise InputError(f"{path} is a folder: name the file inside it.")
    if not file.exists():
        raise InputError(f"{path} does not exist: check the path.")
    check_limit("bytes in one file", file.stat().st_size, f"split {path}")
    cure = "check the file, or save it again"
    with as_input_error(lambda x: f"{path} cannot be read as {kind} ({first_line(x)}): {cure}."):
        yield file


def read_text(file: Path) -> str:
    """Read a text file in whatever encoding it has, dropping a Markdown code fence around it."""
    data = file.read_bytes()
    guess = chardet.detect(
        data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data) + 1
    )
    if guess["encoding"] is None:
        raise InputError(f"{file} is not text, or is full of control codes: save it as UTF-8.")
    text = data.decode(guess["encoding"]).removeprefix("\ufeff")
    fenced = _FENCED.fullmatch(text)  # As copied from a chat.
    return fenced[1] if fenced else text
