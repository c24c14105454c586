"""The extra `local`, which brings torch and all that needs it."""

from importlib.util import find_spec

from graphlabel.errors import InputError

INSTALL_LOCAL = "install graphlabel with its extra `local`, as in pip install '.[local]'"
_LOCAL = "torch", "transformers", "sentence_transformers", "peft"


def has_local() -> bool:
    """Tell whether the extra is installed, without importing any of it."""
    return all(map(find_spec, _LOCAL))


def require_local(what: str, otherwise: str) -> None:
    """Raise InputError if the extra is missing. It names `what` needs it, and another cure."""
    if not has_local():
        raise InputError(f"{what} needs torch: {INSTALL_LOCAL}, or {otherwise}.")
