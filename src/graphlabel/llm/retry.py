"""When to send a request: again after a fault that may pass, and no faster than a given rate."""

import threading
import time
from collections.abc import Callable
from typing import TypeVar

import tenacity

from graphlabel.errors import RunError

Value = TypeVar("Value")

_BACK_OFF = tenacity.wait_exponential(0.5, max=30) + tenacity.wait_random(0, 0.2)
_LONGEST_WAIT = 120


class PassingError(RunError):
    """A transient fault, which is worth another try. If it outlasts them all, it ends the run.

    `tries` replaces their usual number. `wait` is any pause in seconds that the server asked for.
    """

    def __init__(self, message: str, tries: int | None = None, wait: float | None = None) -> None:
        super().__init__(message)
        self.tries, self.wait = tries, wait


def retried(call: Callable[[], Value], tries: int, stopped: threading.Event) -> Value:
    """Call a function, and retry after each `PassingError` with exponential back-off and jitter.

    Setting `stopped` ends the waiting at once.
    """

    def fault(state: tenacity.RetryCallState) -> PassingError:
        error = state.outcome and state.outcome.exception()
        assert isinstance(error, PassingError)
        return error

    def is_last(state: tenacity.RetryCallState) -> bool:
        too_late = state.upcoming_sleep > _LONGEST_WAIT
        return too_late or state.attempt_number >= (fault(state).tries or tries)

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(PassingError),
        stop=is_last,
        wait=lambda state: fault(state).wait or _BACK_OFF(state),
        sleep=lambda seconds: _sleep(seconds, stopped),
        reraise=True,
    )(call)


class Pace:
    """A limit on requests a minute, shared by all threads, which spaces the requests evenly."""

    def __init__(self, rate: float | None) -> None:
        self._gap = 60 / rate if rate else 0.0
        self._next, self._lock = 0.0, threading.Lock()

    def wait(self, stopped: threading.Event) -> None:
        """Wait for the next free turn. Setting `stopped` ends the waiting with an error."""
        with self._lock:
            _sleep(self._next - time.monotonic(), stopped)
            self._next = time.monotonic() + self._gap


def _sleep(seconds: float, stopped: threading.Event) -> None:
    if stopped.wait(max(seconds, 0)):
        raise RunError("The run was stopped.")
