"""Resolution of the device, precision, schedule and thread count."""

from collections.abc import Iterator
from contextlib import contextmanager

import dgl
import torch

from graph_ner.config import Config
from graph_ner.errors import GraphNerError
from graph_ner.models.build import load_component_class


def resolve_compute_options(config: Config, *, training: bool) -> Config:
    """Return `config` with `schedule` and `precision` set.

    Args:
        config: The options of the run.
        training: Whether the model is to be trained, which changes the default schedule.

    Raises:
        GraphNerError: The device is unavailable, or does not support the schedule or the model.
    """
    device = _resolve_device(config.device)
    is_cpu = device.type == "cpu"
    schedule = config.schedule or ("topo" if training and is_cpu else "levels")
    if not is_cpu and schedule == "topo":
        raise GraphNerError(f"--schedule topo runs on the CPU only. On {device}, use levels.")
    component = load_component_class(config.model)
    if not is_cpu and component.uses_dgl_kernels and not _is_supported_by_dgl(device):
        raise GraphNerError(
            f"--model {config.model} runs DGL's kernels, which on {device} need a CUDA build of "
            "DGL. The installed build is CPU-only: use --device cpu, or a recursive model."
        )
    precision = config.precision or ("bf16" if has_bf16(device) else "fp32")
    return config.replace(schedule=schedule, precision=precision)


@contextmanager
def use_threads(thread_count: int | None) -> Iterator[None]:
    """Run torch on `thread_count` CPU threads within the block; None changes nothing."""
    previous_count = torch.get_num_threads()
    if thread_count in (None, previous_count):
        yield
        return
    torch.set_num_threads(thread_count or previous_count)
    try:
        yield
    finally:
        torch.set_num_threads(previous_count)


def has_bf16(device: torch.device) -> bool:
    """Return whether `device` has native bf16. Emulation is ten times slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    features = torch.cpu.get_capabilities()
    return device.type == "cpu" and bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def _resolve_device(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0].split(". ")[0]
        raise GraphNerError(f"--device {name}: {cause}") from None


def _is_supported_by_dgl(device: torch.device) -> bool:
    try:
        dgl.graph(([0], [0])).to(device)
    except (dgl.DGLError, KeyError):
        return False
    return True
