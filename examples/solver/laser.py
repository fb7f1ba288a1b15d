"""A laser heats the middle of the column ever harder, and the gas radiates the heat away.

Radiation grows as the fourth power, so an explicit step that suits cold gas overshoots in hot gas.
"""

from math import exp

from heatkit import Cell, Term


@Term
def laser(cell: Cell) -> float:
    return 60 * cell.time * exp(-(((cell.x - 0.5) / 0.1) ** 2))


@Term
def radiation(cell: Cell) -> float:
    return 1 - cell.temperature**4
