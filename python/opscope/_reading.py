"""A recording's verdict, ops and tensors."""

import json
import os
from itertools import accumulate, pairwise
from typing import Any

from opscope._private_reader import reader, require

# Bits of exponent and the exponent's bias.
_FLOAT8 = {
    "float8_e5m2": (5, 15),
    "float8_e4m3fn": (4, 7),
    "float8_e5m2fnuz": (5, 16),
    "float8_e4m3fnuz": (4, 8),
}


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
        return dict(json.loads(reader.why(self._recording)))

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
        if dtype == "bfloat16":
            values = (numpy.frombuffer(data, "<u2").astype("<u4") << 16).view("<f4")
        elif dtype in _FLOAT8:
            table = numpy.array([_float8(dtype, bits) for bits in range(256)], "float32")
            values = table[numpy.frombuffer(data, "uint8")]
        else:
            values = numpy.frombuffer(data, dtype)
        return values.reshape(tuple(memoryview(shape).cast("q")))


def _float8(dtype: str, bits: int) -> float:
    exponent_bits, bias = _FLOAT8[dtype]
    sign, magnitude = -1.0 if bits >> 7 else 1.0, bits & 0x7F
    if dtype.endswith("fnuz"):
        if bits == 0x80:
            return float("nan")
    elif magnitude >= (0x7C if exponent_bits == 5 else 0x7F):
        return sign * float("inf") if magnitude == 0x7C else float("nan")
    steps = 1 << (7 - exponent_bits)
    exponent, fraction = divmod(magnitude, steps)
    return sign * (fraction / steps + (exponent > 0)) * 2.0 ** (max(exponent, 1) - bias)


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
