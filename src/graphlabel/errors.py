"""The error family. The command line maps each kind to an exit status."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class GraphlabelError(Exception):
    """The base class of every error that graphlabel raises on purpose."""


class InputError(GraphlabelError, ValueError):
    """The input or usage is wrong. The message names the cause and the cure."""


class RunError(GraphlabelError, RuntimeError):
    """The run failed part way. Answers and vectors already paid for stay in the cache."""


def first_line(error: BaseException) -> str:
    """Shorten another library's error to one line, to quote inside one of our sentences."""
    lines = str(error).strip().splitlines()
    return (lines[0] if lines else type(error).__name__)[:300].rstrip(".")


@contextmanager
def as_input_error(message: Callable[[Exception], str]) -> Iterator[None]:
    """Turn another library's error into an InputError, with the line that `message` makes of it.

    Parsers raise errors of every type for a damaged file, so all of them are caught.
    """
    try:
        yield
    except (GraphlabelError, MemoryError):
        raise
    except Exception as error:
        raise InputError(message(error)) from error
