"""A source term with a mistake in it: the table has no entry for the fuel that is asked for."""

from heatkit import Cell, Term

HEAT_OF_COMBUSTION = {"methane": 55.5, "propane": 50.3}


def heat_released(fuel: str, rate: float) -> float:
    return rate * HEAT_OF_COMBUSTION[fuel]


@Term
def burner(cell: Cell) -> float:
    return heat_released("butane", 0.1) if cell.x < 0.2 else 0
