"""An explicit and an implicit integrator on systems of two and three equations."""

from collections.abc import Callable
from typing import Any

from scipy.integrate import solve_ivp


def lorenz(_time: float, y: Any) -> list[float]:
    return [10 * (y[1] - y[0]), y[0] * (28 - y[2]) - y[1], y[0] * y[1] - 8 / 3 * y[2]]


def van_der_pol(_time: float, y: Any) -> list[float]:
    return [y[1], 50 * (1 - y[0] ** 2) * y[1] - y[0]]


def build() -> tuple[None, Callable[[], None]]:
    def step() -> None:
        solve_ivp(lorenz, (0, 10), [1.0, 1.0, 1.0], rtol=1e-6)
        solve_ivp(van_der_pol, (0, 60), [2.0, 0.0], method="Radau")

    return None, step
