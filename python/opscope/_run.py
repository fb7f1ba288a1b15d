"""One run of TreeScape's model: its metadata and its times."""

import numbers
from collections.abc import Iterator
from typing import Any

from opscope._tree import METRICS, PACKED_NODE, Figures, Node, PackedTree, find_path


def type_name(key: str, value: object) -> str:
    """The type of a value whose source declares none."""
    if isinstance(value, bool):
        return "bool"
    if isinstance(value, numbers.Integral):
        return "date" if key in ("launchdate", "launchday") else "int"
    return "double" if isinstance(value, numbers.Real) else "string"


class Run:
    """A run's metadata, and its inclusive seconds by region name: min, max, avg and sum over ranks.

    A name that occurs on several paths combines its outermost occurrences.
    """

    __module__ = "opscope"

    def __init__(
        self,
        metadata: dict[str, Any],
        perftree: dict[str, Figures],
        reader: Any,
        childrenMap: dict[str, list[str]] | None = None,
    ) -> None:
        self.metadata = metadata
        self.perftree = perftree
        self.read_from = reader
        self.childrenMap = {} if childrenMap is None else childrenMap
        self.verdict: str | None = None  # Of a recording, as `opscope why` gives it.
        self._types: dict[str, str] | None = None
        self._tree: PackedTree | None = None
        self._others: tuple[Figures, ...] = ()  # For each node, if its file has other metrics.

    def getMetaData(self, key: str) -> Any:
        return self.metadata[key]

    def getPerfTree(self, node: str | tuple[str, ...], metric: str) -> float:
        """A metric of all regions of a name, or of one full path given as a tuple of names."""
        if isinstance(node, str):
            return self.perftree[node][metric]
        nodes = self._nodes()
        index = find_path(nodes, node)
        if index is None or index < 0:
            raise KeyError(node)
        figures = (nodes[index].figures or {}) | (self._others[index] if self._others else {})
        if not figures:
            raise KeyError(node)
        return figures[metric]

    def to_dict(self) -> dict[str, Any]:
        return {
            "metadata": self.metadata,
            "perftree": self.perftree,
            "childrenMap": self.childrenMap,
        }

    def plot_flame_graph(self, metric: str = "avg", *, ax: Any = None) -> Any:
        """Draw the tree with matplotlib and return the Axes. A click zooms in on a region."""
        from opscope._pictures import flame_graph

        return flame_graph(self._nodes(), metric, ax)

    def __str__(self) -> str:
        return str(self.to_dict())

    def __repr__(self) -> str:
        return f"<opscope.Run: {len(self.metadata)} metadata keys, {len(self.perftree)} regions>"

    def _nodes(self) -> list[Node]:
        if self._tree is None:
            return list(self._nodes_from_names())
        names, packed = self._tree
        rows = zip(names, PACKED_NODE.iter_unpack(packed), strict=True)
        return [
            Node(name, parent, dict(zip(METRICS, figures, strict=True)) if ranks else None)
            for name, (parent, ranks, *figures) in rows
        ]

    def _nodes_from_names(self) -> Iterator[Node]:
        """For a run that was made by hand. Each name is placed once, so that cycles end."""
        inner = {child for children in self.childrenMap.values() for child in children}
        names = sorted({**self.perftree, **self.childrenMap}, key=inner.__contains__)
        pending = [(name, -1) for name in reversed(names)]
        placed: set[str] = set()
        while pending:
            name, parent = pending.pop()
            if name not in placed:
                pending += [(each, len(placed)) for each in self.childrenMap.get(name, [])[::-1]]
                placed.add(name)
                yield Node(name, parent, self.perftree.get(name))
