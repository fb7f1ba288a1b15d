"""Three optimisers on Rosenbrock's function of five variables."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize, rosen


def build() -> tuple[None, Callable[[], None]]:
    def step() -> None:
        for method in ("Nelder-Mead", "BFGS", "L-BFGS-B"):
            minimize(rosen, np.array([1.3, 0.7, 0.8, 1.9, 1.2]), method=method)

    return None, step
