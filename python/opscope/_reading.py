"""A recording's verdict, ops and tensors."""

import json
import os
from itertools import accumulate, pairwise
from typing import Any

from opscope._arrays import to_array
from opscope._own_run import body_of
from opscope._private_reader import reader, require


class _Verdict(dict[str, Any]):
    """A notebook shows it as the report."""

    page = ""

    def _repr_html_(self) -> str:
        return body_of(self.page)


class Recording:
    """One run, finished or not. Each call reads what has been added since the last.

    `path` is a folder of runs (meaning the latest), a run, one process's folder or a dump written
    by TensorFlow.
    """

    __module__ = "opscope"

    def __init__(self, path: str | bytes | os.PathLike[str]) -> None:
        self._path = os.path.abspath(os.fsdecode(path))
        self._recording = reader.open(self._path)

    def __repr__(self) -> str:
        return f"opscope.Recording({self._path!r})"

    def why(self) -> dict[str, Any]:
        """What `opscope why --json` prints."""
        fields, page = reader.why(self._recording)
        verdict = _Verdict(json.loads(fields))
        verdict.page = page
        return verdict

    def info(self) -> dict[str, Any]:
        """What `opscope info --json` prints."""
        return dict(json.loads(reader.info(self._recording)))

    def ops(self, where: str | None = None) -> Any:
        """A pandas DataFrame with a row for each op, or for each that meets a condition."""
        pandas = require("pandas", "Recording.ops")
        columns = reader.ops(self._recording, "" if where is None else where)
        return pandas.DataFrame({name: _unpack(*rest) for name, *rest in columns}, copy=False)

    def tensor(self, id: int, *, pid: int | None = None) -> Any:
        """A NumPy array of a tensor that was recorded under FULL_TENSOR.

        `id` comes from the `inputs` or `outputs` of an op, and in a run of several processes `pid`
        from the same row. Types that NumPy lacks are widened to float32.
        """
        numpy = require("numpy", "Recording.tensor")
        dtype, shape, data = reader.tensor(self._recording, id, pid or 0)
        return to_array(numpy, dtype, tuple(memoryview(shape).cast("q")), data)


def _unpack(*column: Any) -> Any:
    numpy, pandas = require("numpy", "Recording.ops"), require("pandas", "Recording.ops")
    kind, words, missing, texts, items = column
    words, missing = numpy.frombuffer(words, "int64"), numpy.frombuffer(missing, "bool")
    if kind == "flag":
        return words != 0
    if kind == "integer":
        return pandas.arrays.IntegerArray(words, missing)
    if kind == "real":
        return numpy.where(missing, numpy.nan, words.view("float64"))
    if kind == "text":
        return numpy.array([*texts, None], object)[numpy.where(missing, len(texts), words)]
    items = memoryview(items).cast("q")
    ends = pairwise(accumulate(words.tolist(), initial=0))
    lists = numpy.fromiter((tuple(items[begin:end]) for begin, end in ends), object, len(words))
    lists[missing] = None
    return lists
