"""Trying again after a fault that may pass."""

import threading
from collections.abc import Callable
from typing import TypeVar

import tenacity

from graphlabel.errors import RunError

Value = TypeVar("Value")

_BACK_OFF = tenacity.wait_exponential(0.5, max=30) + tenacity.wait_random(0, 0.2)
_LONGEST_WAIT = 120


class PassingError(RunError):
    """A transient fault, worth up to `tries` attempts. If it outlasts them, it ends the run.

    `wait` is the pause in seconds that the server asked for, if any.
    """

    def __init__(self, message: str, tries: int = 5, wait: float | None = None) -> None:
        super().__init__(message)
        self.tries, self.wait = tries, wait


def retried(call: Callable[[], Value], given_up: threading.Event | None = None) -> Value:
    """Call a function, and retry after each `PassingError` with exponential back-off and jitter.

    Setting `given_up` ends the waiting at once.
    """
    event = given_up or threading.Event()

    def fault(state: tenacity.RetryCallState) -> PassingError:
        error = state.outcome and state.outcome.exception()
        assert isinstance(error, PassingError)
        return error

    def sleep(seconds: float) -> None:
        if event.wait(seconds):
            raise RunError("The run was stopped.")

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(PassingError),
        stop=lambda s: s.attempt_number >= fault(s).tries or s.upcoming_sleep > _LONGEST_WAIT,
        wait=lambda state: fault(state).wait or _BACK_OFF(state),
        sleep=sleep,
        reraise=True,
    )(call)
