"""An orbit, stepped with arrays of three elements."""

from collections.abc import Callable
from typing import Any

import numpy as np


def build() -> tuple[Any, Callable[[], None]]:
    state = [np.array([1.0, 0, 0]), np.array([0, 1.0, 0])]

    def step() -> None:
        place, speed = state
        speed = speed - 1e-3 * place / np.linalg.norm(place) ** 3
        state[:] = place + 1e-3 * speed, speed

    return state, step
