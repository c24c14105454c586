"""Many small steps that alternate between libraries run faster on one thread."""

from contextlib import AbstractContextManager
from importlib import import_module
from typing import Any

from threadpoolctl import threadpool_limits


def one_thread(*modules: str) -> AbstractContextManager[Any]:
    """Give a context in which BLAS and OpenMP libraries use one thread.

    Otherwise each library's idle threads spin while another's work. Only loaded libraries can be
    limited, so name the modules that will be used.
    """
    for module in modules:
        import_module(module)
    limits: AbstractContextManager[Any] = threadpool_limits(1)
    return limits
