"""The optimiser that fits the views' weights, the blend and the logistic regression."""

from collections.abc import Callable, Sequence

from graphlabel.arrays import Floats
from graphlabel.threads import one_thread


def lbfgs(
    loss: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    bounds: Sequence[tuple[float, float]] | None = None,
    steps: int = 15_000,
) -> Floats:
    """Minimise a loss by at most `steps` iterations of L-BFGS-B, on one thread.

    `loss` gives its value and its gradient. `bounds` has each parameter's least and greatest value.
    """
    from scipy.optimize import minimize

    with one_thread():
        return minimize(
            loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": steps}
        ).x
