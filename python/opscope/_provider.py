"""The data provider of TensorBoard's Debugger V2, with TensorBoard's own types if it is there."""

import os
from types import SimpleNamespace
from typing import Any

from opscope._private_reader import reader

try:
    from tensorboard.data.provider import BlobReference, BlobSequenceTimeSeries, Run
    from tensorboard.data.provider import DataProvider as _Base
    from tensorboard.errors import InvalidArgumentError as _InvalidArgumentBase
    from tensorboard.errors import NotFoundError as _NotFoundBase
except ImportError:
    BlobReference = BlobSequenceTimeSeries = Run = SimpleNamespace
    _Base = object
    _InvalidArgumentBase, _NotFoundBase = (type("Error", (Exception,), {}) for _ in range(2))

_PLUGIN = "debugger-v2"
_KINDS = (
    "alerts_",
    "execution_digests_",
    "execution_data_",
    "graphexec_digests_",
    "graphexec_data_",
    "graph_info_",
    "graph_op_info_",
    "source_file_",
    "stack_frames_",
)


class InvalidArgumentError(_InvalidArgumentBase, ValueError):
    """A bad key or range."""


class NotFoundError(_NotFoundBase, LookupError):
    """No such run, graph, op, file or frame."""


class DataProvider(_Base):
    """Serves opscope's recordings and TensorFlow's dumps, also while they are being written.

    `logdir` is a folder of runs (meaning the latest), a run or one process's folder, and need not
    exist yet. `ctx`, `experiment_id` and `downsample` are accepted for TensorBoard and ignored.
    """

    __module__ = "opscope"

    def __init__(self, logdir: str | bytes | os.PathLike[str]) -> None:
        super().__init__()
        self._provider = reader.open_provider(os.fsdecode(logdir))

    def list_runs(self, ctx: Any = None, *, experiment_id: str = "") -> list[Any]:
        """A run for each process. The first is `__default_debugger_run__`."""
        runs = reader.list_runs(self._provider)
        return [Run(run_id=name, run_name=name, start_time=start) for name, start in runs]

    def list_blob_sequences(
        self,
        ctx: Any = None,
        *,
        experiment_id: str = "",
        plugin_name: str = _PLUGIN,
        run_tag_filter: Any = None,
    ) -> dict[str, dict[str, Any]]:
        """By run and tag. Unless the filter names tags, their blobs together hold each run."""
        if plugin_name != _PLUGIN:
            return {}
        return {
            run: {tag: _series(start) for tag in tags}
            for run, start, tags in self._select(run_tag_filter)
        }

    def read_blob_sequences(
        self,
        ctx: Any = None,
        *,
        experiment_id: str = "",
        plugin_name: str = _PLUGIN,
        downsample: int | None = None,
        run_tag_filter: Any = None,
    ) -> dict[str, dict[str, list[Any]]]:
        """By run and tag, a list of one reference, whose `blob_key` is for `read_blob`."""
        if plugin_name != _PLUGIN:
            raise InvalidArgumentError(f"Unsupported plugin_name: {plugin_name}")
        return {
            run: {tag: [BlobReference(blob_key=f"{tag}.{run}")] for tag in tags}
            for run, _, tags in self._select(run_tag_filter)
        }

    def read_blob(self, ctx: Any = None, *, blob_key: str) -> str:
        """The JSON text for the key `TAG.RUN`."""
        try:
            return reader.read_blob(self._provider, blob_key)
        except ValueError as error:
            raise InvalidArgumentError(str(error)) from None
        except LookupError as error:
            raise NotFoundError(str(error)) from None

    def list_scalars(self, *_arguments: Any, **_keywords: Any) -> Any:
        """TensorBoard's base class demands this."""
        raise TypeError("the debugger's data provider has no scalars")

    read_scalars = read_last_scalars = list_scalars

    def _select(self, run_tag_filter: Any) -> list[tuple[str, float, list[str]]]:
        runs, tags = (getattr(run_tag_filter, name, None) for name in ("runs", "tags"))

        def tags_of(run: str) -> list[str]:
            if tags is None:
                return list(reader.list_tags(self._provider, run))
            return [tag for tag in tags if tag.startswith(_KINDS)]

        found = reader.list_runs(self._provider)
        return [(run, start, tags_of(run)) for run, start in found if runs is None or run in runs]


def _series(start_time: float) -> Any:
    return BlobSequenceTimeSeries(
        max_step=0,
        max_wall_time=start_time,
        max_length=1,
        plugin_content=b"",
        description="",
        display_name="",
    )
