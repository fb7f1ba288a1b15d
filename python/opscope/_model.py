"""Many runs side by side, with the interface of LLNL's TreeScape."""

from collections.abc import Callable, Iterable
from typing import Any

from opscope._private_reader import require
from opscope._run import Run, type_name
from opscope._run_readers import Reader
from opscope._tree import METRICS, order_of


def value_of(run: Run, key: str) -> Any:
    """None where it is missing or NaN."""
    value = run.metadata.get(key)
    return value if value == value else None


class TreeScapeModel(list[Run]):
    """A list of the reader's runs, or of `updated_list` if that is given."""

    __module__ = "opscope"

    def __init__(self, reader: Reader, updated_list: Iterable[Run] | None = None) -> None:
        if updated_list is None and not isinstance(reader, Reader):
            raise TypeError(f"expected a RunReader, CaliReader or ThicketReader, not {reader!r}")
        super().__init__(reader._runs if updated_list is None else updated_list)
        self.reader = reader

    @property
    def runs(self) -> list[Run]:
        return self

    @runs.setter
    def runs(self, runs: Iterable[Run]) -> None:
        self.update(runs)

    @property
    def childrenMap(self) -> dict[str, list[str]]:
        return self.get_children_map()

    @property
    def meta_globals(self) -> dict[str, str]:
        return self.get_meta_globals()

    def get_children_map(self) -> dict[str, list[str]]:
        """Each parent's children in any of the runs, in the order in which they first appear."""
        union: dict[str, dict[str, None]] = {}
        previous = None
        for run in self:
            if run.childrenMap != previous:
                previous = run.childrenMap
                for parent, children in previous.items():
                    union.setdefault(parent, {}).update(dict.fromkeys(children))
        return {parent: list(children) for parent, children in union.items() if children}

    def get_meta_globals(self) -> dict[str, str]:
        """The type of each metadata key, as the first run that has the key declares it."""
        types: dict[str, str] = {}
        for run in self:
            for key, value in run.metadata.items():
                if key not in types:
                    types[key] = (run._types or {}).get(key) or type_name(key, value)
        return types

    def update(self, new_tsm_list: Iterable[Run]) -> None:
        """Replace the runs."""
        self[:] = list(new_tsm_list)

    def get_entire_tsm(self) -> dict[str, Any]:
        return {
            "nodes": [run.to_dict() for run in self],
            "childrenMap": self.get_children_map(),
            "meta_globals": self.get_meta_globals(),
        }

    def sort(
        self,
        metadata_key: str | None = None,
        *,
        key: Callable[[Run], Any] | None = None,
        reverse: bool = False,
    ) -> None:
        """Sort in place, stably, by a metadata key or a function. Runs without the key go last."""
        if metadata_key is None and key is not None:
            super().sort(key=key, reverse=reverse)
        elif metadata_key is not None and key is None:
            having = [run for run in self if value_of(run, metadata_key) is not None]
            having.sort(key=lambda run: order_of(run.metadata[metadata_key]), reverse=reverse)
            self[:] = having + [run for run in self if value_of(run, metadata_key) is None]
        else:
            raise TypeError("sort() takes either a metadata key or key=")

    def to_dataframe(self) -> Any:
        """A pandas DataFrame whose row i is run i: its metadata, verdict, and NAME_min to NAME_sum.

        Where such a name is a metadata key too, the column of times ends in "_seconds".
        """
        pandas = require("pandas", "TreeScapeModel.to_dataframe")
        columns: dict[str, Any] = {}
        for key in self.get_meta_globals():
            values = [run.metadata.get(key) for run in self]
            # A gap would make floats of a column of integers, and round the large ones.
            whole = {type(value) for value in values} == {int, type(None)}
            columns[key] = pandas.Series(values, dtype=object if whole else None)
            if whole and all(abs(value) < 2**53 for value in values if value is not None):
                columns[key] = columns[key].astype(float)
        if any(run.verdict for run in self):
            columns.setdefault("verdict", pandas.Series([run.verdict for run in self]))
        for name in dict.fromkeys(name for run in self for name in run.perftree):
            figures = [run.perftree.get(name, {}) for run in self]
            for metric in dict.fromkeys([*METRICS, *(key for each in figures for key in each)]):
                column = f"{name}_{metric}"
                while column in columns:
                    column += "_seconds"
                columns[column] = pandas.Series([each.get(metric) for each in figures], dtype=float)
        return pandas.DataFrame(columns, index=pandas.RangeIndex(len(self)))

    def plot_stacked(
        self,
        x: str | None = None,
        region: str | tuple[str, ...] | None = None,
        metric: str = "avg",
        combine: str = "avg",
        *,
        ax: Any = None,
    ) -> Any:
        """Draw the regions inside `region` across the runs with matplotlib, and return the Axes.

        `x` is a metadata key, by default launchdate. Runs that agree on it are combined by "avg",
        "sum", "min" or "max". A click on a band descends into it, and a right click goes back up.
        """
        from opscope._pictures import stacked_chart

        x = getattr(self.reader, "xaxis", "launchdate") if x is None else x
        trees = [(value, run._nodes()) for run in self if (value := value_of(run, x)) is not None]
        return stacked_chart(trees, self.get_meta_globals(), x, region, metric, combine, ax)
