"""How a benchmark script adds a row to the table that `./dev bench` prints."""

import json
from dataclasses import asdict, dataclass

ROW_PREFIX = "target: "


@dataclass(frozen=True)
class Row:
    """Two costs from one run, in one unit: "s", "B", or any word. Less is better."""

    title: str
    ours: float
    baseline: float
    baseline_name: str
    unit: str = "s"
    at_most: float | None = None  # A limit on ours / baseline.
    at_least: float | None = None  # A limit on baseline / ours: how many times as fast we are.

    def report(self) -> None:
        print(ROW_PREFIX + json.dumps(asdict(self)), flush=True)
