"""The readers of recordings and of Caliper's files."""

import gc
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from opscope._private_reader import reader
from opscope._run import Run
from opscope._tree import METRICS

Path = str | bytes | os.PathLike[str]

# Files are read and converted in batches, which keeps them in the processor's cache.
_BATCH = 256
_SPOT_METRICS = [f"{metric}#inclusive#sum#time.duration" for metric in METRICS]


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Nothing that a reader makes is garbage, yet the collector would walk it all many times."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Reader:
    """What TreeScapeModel takes its runs from. All reading is done on construction."""

    _runs: list[Run]

    @_collector_paused()
    def _read(
        self, path: Path | Iterable[Path], recordings: bool, threads: int, metrics: list[str]
    ) -> None:
        paths = reader.find_runs(encoded_paths(path), recordings)
        names = [name.encode() for name in metrics]
        self._runs = []
        noted: dict[str, list[bytes]] = {}
        for start in range(0, len(paths), _BATCH):
            batch = paths[start : start + _BATCH]
            results = reader.read_runs(batch, recordings, min(threads, _BATCH), names)
            for source, result in zip(batch, results, strict=True):
                metadata, types, perftree, children, tree, by_path, notes, verdict = result
                run = Run(metadata, perftree, self, children)
                run._types, run._tree, run._others = types, tree, by_path
                run.verdict = verdict or None
                self._runs.append(run)
                for note in notes:
                    noted.setdefault(note, []).append(source)
        for note, (first, *others) in noted.items():
            more = f" and {len(others)} more" if others else ""
            warnings.warn(f"{os.fsdecode(first)}{more}: {note}", stacklevel=4)


class CaliReader(Reader):
    """One run for each Caliper file, in order of path.

    `path` is a file, a folder that is searched for *.cali at any depth, or a list of these.
    `pool_size` limits the threads. `inclusive_strings` names the attributes that hold inclusive
    seconds, in the order min, max, avg, sum.
    """

    __module__ = "opscope"

    def __init__(
        self,
        path: Path | Iterable[Path],
        pool_size: int = 10,
        inclusive_strings: Sequence[str] | None = None,
    ) -> None:
        if pool_size < 1:
            raise ValueError(f"pool_size must be at least 1, not {pool_size}")
        names = _SPOT_METRICS if inclusive_strings is None else inclusive_strings
        if isinstance(names, str) or len(names) != 4 or not all(isinstance(n, str) for n in names):
            raise ValueError("inclusive_strings must be four names: of min, max, avg and sum")
        self.inclusive_strings = list(names)
        self._read(path, False, pool_size, [] if inclusive_strings is None else list(names))


class RunReader(Reader):
    """One run for each of opscope's recordings, in order of path.

    `path` is a run, a folder that is searched for runs at any depth, or a list of these.
    """

    __module__ = "opscope"

    def __init__(self, path: Path | Iterable[Path]) -> None:
        self._read(path, True, 10, [])


def encoded_paths(path: Path | Iterable[Path]) -> list[bytes]:
    paths = [path] if isinstance(path, str | bytes | os.PathLike) else path
    encoded = [os.path.expanduser(os.fsencode(each)) for each in paths]
    if any(b"\0" in each for each in encoded):
        raise ValueError("a path holds a null byte")
    return encoded
