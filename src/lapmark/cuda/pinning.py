"""Makes one device the current one for a while, for every framework that is imported."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator

from lapmark.cuda.device import all_devices
from lapmark.cuda.streams import jax_devices
from lapmark.timing.errors import Unavailable


@contextlib.contextmanager
def pinned(index: int) -> Iterator[None]:
    devices = all_devices()
    if index >= len(devices):
        raise Unavailable(f"device({index}), but this process sees only {len(devices)} GPU(s)")
    with contextlib.ExitStack() as stack:
        # CuPy follows the current context. PyTorch and JAX keep a choice of their own.
        devices[index].context.push()
        stack.callback(devices[index].context.pop)
        torch = sys.modules.get("torch")
        if torch and torch.cuda.is_available():
            stack.enter_context(torch.cuda.device(index))
        if "jax" in sys.modules and (gpus := jax_devices(index)):
            stack.enter_context(sys.modules["jax"].default_device(gpus[0]))
        yield
