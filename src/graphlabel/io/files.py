"""Opening a user's file, with any failure as a sentence that names it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import chardet
from pandas.io.common import extension_to_compression, get_handle

from graphlabel.errors import InputError, as_input_error, first_line
from graphlabel.limits import check_limit

PathLike = str | os.PathLike[str]
_FENCED = re.compile(r"\s*+```\w*[ \r]*\n(.*\n)```\s*", re.DOTALL)
_MIXED_SHARE = 0.1
"""In a file of another encoding, fewer than this share of the lines pass for UTF-8 by chance."""


@contextmanager
def reading(path: PathLike, kind: str) -> Iterator[IO[bytes]]:
    """Open a user's file, unpacked if it is compressed. A failure to read it becomes InputError.

    `kind` is what the message says that the file should have been.
    """
    file = Path(path).expanduser()
    if file.is_dir():
        raise InputError(f"{path} is a folder: name the file inside it.")
    if not file.exists():
        raise InputError(f"{path} does not exist: check the path.")
    check_limit("bytes in one file", file.stat().st_size, f"split {path}")
    packed = file.suffix.lower() in extension_to_compression
    cure = "unpack it, and name the file inside" if packed else "check the file, or save it again"
    with (
        as_input_error(lambda x: f"{path} cannot be read as {kind} ({first_line(x)}): {cure}."),
        get_handle(file.absolute(), "rb", compression="infer", is_text=False) as opened,
    ):
        yield opened.handle


def format_suffix(path: PathLike) -> str:
    """Give the suffix that names a file's format, which comes before any for its compression."""
    file = Path(str(path).lower())
    return Path(file.stem).suffix if file.suffix in extension_to_compression else file.suffix


def read_text(file: IO[bytes], name: str) -> str:
    """Read a text file in whatever encoding it has, dropping a Markdown code fence around it."""
    data = file.read()
    encoding = chardet.detect(
        data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data) + 1
    )["encoding"]
    if encoding is None:
        raise InputError(f"{name} is not text, or is full of control codes: save it as UTF-8.")
    if not encoding.lower().startswith(("ascii", "utf-16", "utf-32")):
        _refuse_mixed(data, name)
    text = data.decode(encoding).removeprefix("\ufeff")
    fenced = _FENCED.fullmatch(text)  # As copied from a chat.
    return fenced[1] if fenced else text


def _refuse_mixed(data: bytes, name: str) -> None:
    """Refuse a file that is partly UTF-8, since any one encoding would garble some of its lines."""
    with suppress(UnicodeDecodeError):
        data.decode()
        return
    lines = [(at, x) for at, x in enumerate(data.splitlines(), 1) if not x.isascii()]
    others = [at for at, line in lines if line.decode(errors="ignore").encode() != line]
    if len(lines) - len(others) >= _MIXED_SHARE * len(lines):
        raise InputError(
            f"{name} mixes UTF-8 with another encoding, which {len(others):,} line(s) have, from "
            f"line {others[0]:,}: retype the accents there, and save the file as UTF-8."
        )
