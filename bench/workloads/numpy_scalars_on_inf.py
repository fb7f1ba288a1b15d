"""Shortest paths element by element, in a matrix that is mostly Inf."""

from collections.abc import Callable
from typing import Any

import numpy as np

NODES = 60


def build() -> tuple[Any, Callable[[], None]]:
    random = np.random.default_rng(0)
    edges = np.where(random.random((NODES, NODES)) < 0.05, random.random((NODES, NODES)), np.inf)

    def step() -> None:
        d = edges.copy()
        for k in range(NODES):
            for i in range(NODES):
                for j in range(NODES):
                    if d[i, k] + d[k, j] < d[i, j]:
                        d[i, j] = d[i, k] + d[k, j]

    return edges, step
