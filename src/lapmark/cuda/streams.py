"""Finds the device and the stream that a body works on. Only frameworks already imported are asked."""

from __future__ import annotations

import functools
import sys
from typing import Any, NamedTuple

from lapmark import _cuda
from lapmark.cuda.device import Device, active_devices, all_devices
from lapmark.definition.family import StreamLike

LEGACY_STREAM = 0
# Handles up to this one stand for a default stream of whichever context is current.
_PER_THREAD_STREAM = 2


class Place(NamedTuple):
    device: Device
    stream: int


def initialised_torch() -> Any:
    torch = sys.modules.get("torch")
    return torch if torch and torch.cuda.is_initialized() else None


def _device_of(context: int) -> Device:
    device = all_devices()[_cuda.context_device(context)]
    if device.context.handle != context:
        raise RuntimeError(
            "the CUDA context in use is not its device's primary one, the only kind that lapmark can time; "
            "with PyCUDA, import pycuda.autoprimaryctx"
        )
    return device


def _current_device() -> Device:
    devices = all_devices()
    if torch := initialised_torch():
        # PyTorch makes its device's context current only when it next has work for it.
        return devices[int(torch.cuda.current_device())]
    if context := _cuda.current_context():
        return _device_of(context)
    return (active_devices() or devices)[0]


def locate(stream: StreamLike | int | None) -> Place:
    """Where `stream` lives; without one, PyTorch's or CuPy's current stream, or else the default."""
    device = _current_device()
    if stream is not None:
        handle = stream if isinstance(stream, int) else int(stream.__cuda_stream__()[1])
    else:
        torch, cupy = initialised_torch(), sys.modules.get("cupy")
        handle = torch.cuda.current_stream().cuda_stream if torch else LEGACY_STREAM
        if cupy and handle == LEGACY_STREAM:
            handle = cupy.cuda.get_current_stream(device.index).ptr
    return Place(device if handle <= _PER_THREAD_STREAM else _device_of(_cuda.stream_context(handle)), handle)


def jax_stream(device: Device) -> int | None:
    """The stream on which JAX computes, if JAX is in use on this device."""
    # No public call says this without starting JAX, which would claim most of the GPU's memory.
    bridge = sys.modules.get("jax._src.xla_bridge")
    return _ask_jax(device.index) if bridge and bridge.backends_are_initialized() else None


def jax_devices(index: int) -> list[Any]:
    """JAX's name for a CUDA device, if it has one. Asking starts JAX."""
    devices = sys.modules["jax"].local_devices()
    return [each for each in devices if each.platform == "gpu" and each.local_hardware_id == index]


@functools.cache
def _ask_jax(index: int) -> int | None:
    """JAX shows its stream only to a callback inside a computation."""
    jax = sys.modules["jax"]
    gpus = jax_devices(index)
    if not gpus:
        return None
    from jax.experimental.buffer_callback import buffer_callback

    streams: list[int] = []
    result = jax.ShapeDtypeStruct((1,), "float32")
    ask = buffer_callback(lambda context, out: streams.append(context.stream), result, has_side_effect=True)
    with jax.default_device(gpus[0]):
        jax.jit(ask)().block_until_ready()
    return streams[0]
