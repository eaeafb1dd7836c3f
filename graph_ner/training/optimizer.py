"""Adam with warm-up and decay, and its state as tensors keyed by parameter name."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR

from graph_ner.models.model import Model

WARMUP_FRACTION = 0.05
WEIGHT_DECAY = 0.05
MAX_GRAD_NORM = 1.0
ENCODER_LEARNING_RATE = 5e-5


def compute_rate_factor(step: int, step_count: int) -> float:
    """Return the fraction of the peak rate at `step`, from 0: linear warm-up, then linear decay."""
    warmup = (step + 1) / (WARMUP_FRACTION * step_count)
    decay = (step_count - step) / ((1 - WARMUP_FRACTION) * step_count)
    return min(warmup, decay, 1)


class Optimizer:
    """AdamW for the dense weights, and SparseAdam for the word table.

    On every device, only the table rows of a batch are updated, without decay or clipping.

    Args:
        model: The network.
        learning_rate: The peak rate. A fine-tuned encoder has `ENCODER_LEARNING_RATE`.
    """

    def __init__(self, model: Model, *, learning_rate: float) -> None:
        self._names: dict[Tensor, str] = {
            parameter: name for name, parameter in model.named_parameters()
        }
        sparse = {m.weight for m in model.modules() if isinstance(m, nn.Embedding) and m.sparse}
        pretrained = {p for e in model.token_encoders if e.tuned for p in e.tuned.parameters()}
        self._dense = [p for p in model.parameters() if p not in sparse]
        self._sparse = [p for p in model.parameters() if p in sparse]
        self._pretrained = pretrained
        groups = [
            {"params": [p for p in self._dense if p not in pretrained], "lr": learning_rate},
            {"params": [p for p in self._dense if p in pretrained], "lr": ENCODER_LEARNING_RATE},
        ]
        self._optimizers: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=WEIGHT_DECAY, fused=True)
        ]
        if sparse:
            self._optimizers.append(torch.optim.SparseAdam(self._sparse, lr=learning_rate))
        self._schedulers: list[LambdaLR] = []

    def set_schedule(self, get_factor: Callable[[int], float]) -> None:
        """Scale the peak rate by `get_factor(index)` at each step, counted from this call."""
        self._schedulers = [LambdaLR(optimizer, get_factor) for optimizer in self._optimizers]

    def step(self) -> bool:
        """Update the weights. Return False, and update nothing, if the gradient is not finite."""
        norm = nn.utils.clip_grad_norm_(self._dense, MAX_GRAD_NORM, foreach=True)
        if not norm.isfinite():
            return False
        for table in self._sparse:
            if table.grad is not None and not table.grad.is_sparse:  # NCCL reduced it densely
                table.grad = table.grad.to_sparse(1)
        for optimizer in self._optimizers:
            optimizer.step()
            optimizer.zero_grad()
        for scheduler in self._schedulers:
            scheduler.step()
        return True

    def get_state(self) -> dict[str, Tensor]:
        """Return the state, keyed by `PARAMETER_NAME/STATE_NAME`."""
        return {
            f"{self._names[parameter]}/{name}": torch.as_tensor(value)
            for optimizer in self._optimizers
            for parameter, state in optimizer.state.items()
            for name, value in state.items()
        }

    def load_state(self, tensors: Mapping[str, Tensor]) -> None:
        """Load the result of `get_state`, from any device."""
        if tensors and not any("/" in key for key in tensors):
            tensors = self._migrate_indexed_state(tensors)
        states: dict[str, dict[str, Any]] = defaultdict(dict)
        for key, value in tensors.items():
            parameter_name, _, name = key.rpartition("/")
            states[parameter_name][name] = value
        for table in self._sparse:
            if state := states.get(self._names[table]):
                state["step"] = int(state["step"])
        for optimizer in self._optimizers:
            names = (self._names[p] for group in optimizer.param_groups for p in group["params"])
            saved = {index: states[name] for index, name in enumerate(names) if name in states}
            optimizer.load_state_dict(optimizer.state_dict() | {"state": saved})

    def _migrate_indexed_state(self, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Format 1 has keys `OPTIMIZER.INDEX.STATE_NAME`. Off the CPU, AdamW held the table too."""
        has_sparse_state = any(key.startswith("1.") for key in tensors)
        dense = self._dense if has_sparse_state else self._names
        parameters: list[Sequence[Tensor]] = [
            sorted(dense, key=lambda p: p in self._pretrained),
            self._sparse,
        ]
        named = {}
        for key, value in tensors.items():
            optimizer_index, index, name = key.split(".")
            named[f"{self._names[parameters[int(optimizer_index)][int(index)]]}/{name}"] = value
        return named
