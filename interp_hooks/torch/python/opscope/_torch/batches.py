"""Tells which samples of its data set each batch of a DataLoader holds."""

from __future__ import annotations

import array
import collections
import contextlib
import functools
import itertools
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils.data import dataloader, default_collate

from opscope import _native, _torch_bridge

_MAX_NESTING = 4
_MAX_ITEMS = 16


def install() -> None:
    iterator: Any = getattr(dataloader, "_BaseDataLoaderIter", None)
    if not hasattr(iterator, "_next_index"):
        return
    plain_next_index, plain_next = iterator._next_index, iterator.__next__

    # Workers are asked ahead of time, and their answers are numbered like the requests.
    @functools.wraps(plain_next_index)
    def next_index(self: Any) -> Any:
        index = plain_next_index(self)
        if getattr(self, "_in_order", True):
            vars(self).setdefault("_opscope_asked", {})[getattr(self, "_send_idx", 0)] = index
        return index

    @functools.wraps(plain_next)
    def next_batch(self: Any) -> Any:
        batch = plain_next(self)
        index = vars(self).get("_opscope_asked", {}).pop(getattr(self, "_rcvd_idx", 1) - 1, None)
        if _native.is_recording():
            # A sampler may give anything: keys, or for an iterable data set None.
            with contextlib.suppress(Exception), torch._C.DisableTorchFunction():
                _deliver(batch, index, self._collate_fn is default_collate)
        return batch

    iterator._next_index, iterator.__next__ = next_index, next_batch


def _deliver(batch: object, index: Any, in_order: bool) -> None:
    samples = array.array("q", index if type(index) is list else [index])
    if min(samples) >= 0:
        for tensor in itertools.islice(_tensors_in(batch, 0), _MAX_ITEMS):
            _torch_bridge.deliver(tensor._cdata, samples.tobytes(), in_order)


def _tensors_in(value: object, depth: int) -> Iterator[torch.Tensor]:
    if isinstance(value, collections.UserDict):
        value = value.data
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, dict | list | tuple) and depth < _MAX_NESTING:
        items = dict.values(value) if isinstance(value, dict) else value
        for item in itertools.islice(items, _MAX_ITEMS):
            yield from _tensors_in(item, depth + 1)
