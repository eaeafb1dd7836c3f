"""Data-parallel training under `torchrun`."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import distributed, nn

from graph_ner.errors import GraphNerError
from graph_ner.models.model import Model
from graph_ner.registry import is_custom_model

Value = TypeVar("Value")
LAUNCHER_VARIABLES = ("RANK", "MASTER_ADDR", "MASTER_PORT")


@dataclass(frozen=True)
class DistributedContext:
    """The `rank` of this process among `size` processes. The default is a single process."""

    rank: int = 0
    size: int = 1

    @property
    def is_main_process(self) -> bool:
        """Whether this is rank 0, which alone prints and accesses the run directory."""
        return self.rank == 0

    def broadcast_from_main(self, compute: Callable[[], Value]) -> Value:
        """Call `compute` in the main process, and return its result in every process."""
        if self.size == 1:
            return compute()
        objects: list[Any] = [compute() if self.is_main_process else None]
        distributed.broadcast_object_list(objects)
        return objects[0]

    def gather(self, value: Value) -> list[Value]:
        """Return the `value` of every process, in rank order."""
        values = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value)
        return values

    def wrap_model(self, model: Model) -> nn.Module:
        """Return `model`, wrapped so that its gradients are averaged over the processes."""
        if self.size == 1:
            return model
        for module in model.modules():
            if isinstance(module, nn.Embedding) and model.device.type != "cpu":
                module.sparse = False  # NCCL cannot reduce sparse gradients
        # The built-in networks use every parameter in every batch; others may not.
        may_skip_parameters = bool(model.config.encoder) or is_custom_model(model.config.model)
        return nn.parallel.DistributedDataParallel(
            model, find_unused_parameters=may_skip_parameters
        )


@contextmanager
def init_distributed() -> Iterator[DistributedContext]:
    """Join the process group that torchrun's environment variables describe, if any.

    Raises:
        GraphNerError: `WORLD_SIZE` is above 1, and another variable is missing or invalid.
    """
    if _read_integer_variable("WORLD_SIZE", "1") == 1:
        yield DistributedContext()
        return
    if distributed.is_initialized():  # the caller's own group, which it destroys itself
        yield DistributedContext(distributed.get_rank(), distributed.get_world_size())
        return
    if missing := [name for name in LAUNCHER_VARIABLES if not os.environ.get(name)]:
        raise GraphNerError(
            f"WORLD_SIZE is {os.environ['WORLD_SIZE']}, but {', '.join(missing)} "
            f"{'is' if len(missing) == 1 else 'are'} not set. Use torchrun, or unset WORLD_SIZE."
        )
    rank = _read_integer_variable("RANK", "0")
    _read_integer_variable("MASTER_PORT", "0")
    if rank >= int(os.environ["WORLD_SIZE"]):
        raise GraphNerError(f"RANK = {rank} must be below WORLD_SIZE = {os.environ['WORLD_SIZE']}")
    # By default, torch initialises only the accelerator's backend, even for a run on the CPU.
    backend = "gloo"
    if torch.cuda.is_available():
        torch.cuda.set_device(
            _read_integer_variable("LOCAL_RANK", str(rank)) % torch.cuda.device_count()
        )
        backend = "cpu:gloo,cuda:nccl" if distributed.is_nccl_available() else backend
    distributed.init_process_group(backend)
    try:
        yield DistributedContext(distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()


def _read_integer_variable(name: str, default: str) -> int:
    value = os.environ.get(name, "").strip() or default
    if not value.isdecimal():
        raise GraphNerError(f"the environment variable {name} = {value!r} is not an integer")
    return int(value)
