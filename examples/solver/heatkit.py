"""The solver's scripting layer. Its frames mean nothing to someone who writes a source term."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Cell:
    time: float
    x: float
    temperature: float


class Term:
    """Decorates a function that gives the heat added to one cell per unit of time."""

    def __init__(self, function: Callable[[Cell], float]) -> None:
        self._function = function

    def __call__(self, cell: Cell) -> float:
        return float(self._function(cell))


class Model:
    """The sum of the terms that a script defines."""

    def __init__(self, path: str) -> None:
        script = Path(path).resolve()
        names: dict[str, object] = {"__name__": script.stem}
        exec(compile(script.read_bytes(), script, "exec"), names)
        self._terms = [value for value in names.values() if isinstance(value, Term)]

    def evaluate(
        self, time: float, position: memoryview, temperature: memoryview, heating: memoryview
    ) -> None:
        output = heating.cast("d")
        for index, state in enumerate(zip(position.cast("d"), temperature.cast("d"), strict=True)):
            output[index] = self._total(Cell(time, *state))

    def _total(self, cell: Cell) -> float:
        return sum(term(cell) for term in self._terms)
