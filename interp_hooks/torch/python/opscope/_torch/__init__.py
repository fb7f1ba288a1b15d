"""Records PyTorch's ops: through the C++ adapter, or else through a fallback in Python."""

from __future__ import annotations

import functools

import torch

from opscope import _native, _torch_bridge
from opscope._torch import batches, build, compiled, state


@functools.cache
def install() -> None:
    """Call while recording. The hooks then follow later recordings by themselves."""
    _torch_bridge.follow_modules(
        torch.nn.Module, torch.nn.Module._wrapped_call_impl.__code__, torch._C.DisableTorchFunction
    )
    try:
        build.load_adapter()
    except build.BuildError as error:
        from opscope._torch import fallback

        _native.warn(f"{error}. {fallback.LIMITS}")
        fallback.install()
    else:
        state.install(state.AdapterSinks())
        compiled.install()
        batches.install()
