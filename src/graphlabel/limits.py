"""The limits of size, set well above real use. Past one, input is refused before any work."""

from contextlib import suppress
from pathlib import Path

from graphlabel.errors import InputError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
LIMITS = {
    "bytes in one file": 50 * 10**9,
    "nodes": 200_000_000,
    "classes": 10_000,
    "classes with discovery": 1_000,
    "nodes times classes": 10**10,
    "characters in a text": 50_000_000,
    "characters in a class's name": 1_000,
    "characters of instructions and classes": 1_000_000,
    "requests in flight": 1_000,
}


def check_limit(what: str, found: int, cure: str) -> None:
    """Raise InputError, suggesting the `cure`, if `found` is over the limit named `what`."""
    if found > LIMITS[what]:
        raise InputError(f"The limit is {LIMITS[what]:,} {what}, and there are {found:,}: {cure}.")


def check_memory(needed: float, what: str, cure: str) -> None:
    """Raise InputError if a job needs more bytes than the machine, or its container, has."""
    import psutil

    has = psutil.virtual_memory().total + psutil.swap_memory().total
    with suppress(OSError, ValueError):  # There is no container, or it has no limit.
        has = min(has, int(_CONTAINER_LIMIT.read_text()))
    if needed > has:
        raise InputError(
            f"{what} need about {needed / 1e9:,.0f} GB of memory, and there are {has / 1e9:,.0f} "
            f"GB: {cure}, or use a larger machine."
        )
