"""Joins the job that `torchrun`, `mpirun` or `srun` started, through their own libraries."""

from __future__ import annotations

import atexit
import datetime
import functools
import os
import pickle
import time
from typing import Any, NoReturn

from lapmark.runner.settings import UsageError
from lapmark.timing.ranks import Network

_MPI_SIZES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")


def _torch_size() -> int:
    return int(os.environ.get("WORLD_SIZE", 1)) if {"RANK", "MASTER_ADDR"} <= os.environ.keys() else 0


def job_size() -> int:
    """How many ranks the launcher started; 1 without a launcher."""
    return _torch_size() or next((int(os.environ[name]) for name in _MPI_SIZES if name in os.environ), 1)


class _Gloo:
    """A group outside torch.distributed's registry, so the script may start its own before or after."""

    def __init__(self) -> None:
        import torch
        import torch.distributed as dist

        self._torch = torch
        # The others wait here for as long as rank 0 runs the benchmarks that are its alone.
        patience = datetime.timedelta(days=20)
        store, self.rank, self.size = next(dist.rendezvous("env://"))
        store = dist.PrefixStore(f"lapmark/{os.environ.get('TORCHELASTIC_RESTART_COUNT', 0)}", store)
        self._group = dist.ProcessGroupGloo(store, self.rank, self.size, patience)
        # Its threads free tensors, and abort the process if they do so once Python is shutting down.
        atexit.register(delattr, self, "_group")

    def _gather_bytes(self, data: bytes) -> list[bytes]:
        own = self._torch.frombuffer(bytearray(data), dtype=self._torch.uint8)
        received = [self._torch.empty_like(own) for _ in range(self.size)]
        self._group.allgather([received], [own]).wait()
        return [tensor.numpy().tobytes() for tensor in received]

    def allgather(self, value: Any) -> list[Any]:
        data = pickle.dumps(value)
        longest = max(map(int.from_bytes, self._gather_bytes(len(data).to_bytes(8))))
        return [pickle.loads(each) for each in self._gather_bytes(data.ljust(longest))]

    def rest(self) -> None:
        """Gloo sleeps in every wait."""

    def abort(self) -> NoReturn:
        os._exit(1)  # torchrun then ends the others.


class _Mpi:
    def __init__(self) -> None:
        from mpi4py import MPI

        self._world = MPI.COMM_WORLD.Dup()
        self.rank, self.size = self._world.rank, self._world.size

    def allgather(self, value: Any) -> list[Any]:
        return list(self._world.allgather(value))

    def rest(self) -> None:
        # MPI spins in its waits, which would slow the benchmarks that rank 0 runs meanwhile.
        barrier = self._world.Ibarrier()
        while not barrier.Test():
            time.sleep(0.002)

    def abort(self) -> NoReturn:
        self._world.Abort(1)
        os._exit(1)


@functools.cache
def join() -> Network:
    try:
        network: Network = _Gloo() if _torch_size() else _Mpi()
    except ImportError as error:
        raise UsageError(f"a job of {job_size()} ranks needs {error.name}; install it") from None
    if network.size != job_size():
        raise UsageError(
            f"the launcher started {job_size()} ranks, but MPI sees {network.size}; "
            "use the mpirun that mpi4py was built for, or srun --mpi=pmix"
        )
    return network
