"""How many threads to use. Many small steps that alternate between libraries run faster on one."""

import os
from contextlib import AbstractContextManager
from importlib import import_module
from typing import Any

from threadpoolctl import threadpool_limits


def cores() -> int:
    """Count the cores that this process may use, up to any `OMP_NUM_THREADS`."""
    count = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(min(count, int(limit)), 1) if limit.isdecimal() else count


def one_thread(*modules: str) -> AbstractContextManager[Any]:
    """Give a context in which BLAS and OpenMP libraries use one thread.

    Otherwise each library's idle threads spin while another's work. Only loaded libraries can be
    limited, so name the modules that will be used.
    """
    for module in modules:
        import_module(module)
    limits: AbstractContextManager[Any] = threadpool_limits(1)
    return limits
