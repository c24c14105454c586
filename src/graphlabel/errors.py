"""The error family. The command line maps each kind to an exit status."""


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
