"""Matrix products with optional bf16 operands. All other operations stay in fp32.

On a CPU, torch compiles and caches a kernel for each shape of a bf16 product, and no two batches
have the same shape. Under `torch.autocast` that costs more than bf16 saves, and gigabytes of
memory. Here the row count is padded to a few sizes, in the copy that rounds the rows.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

MIN_BF16_WIDTH = 80
"""With a narrower weight, rounding the rows takes longer than multiplying them."""
MIN_PADDING_STEP = 16

_bf16_enabled = ContextVar("bf16_enabled", default=False)


@contextmanager
def use_precision(precision: str | None) -> Iterator[None]:
    """Use `precision`, "bf16" or "fp32", for forward passes in the block and their gradients."""
    token = _bf16_enabled.set(precision == "bf16")
    try:
        yield
    finally:
        _bf16_enabled.reset(token)


def is_bf16_enabled() -> bool:
    """Return whether the innermost `use_precision` block selects bf16."""
    return _bf16_enabled.get()


def cast_weight(weight: Tensor) -> Tensor:
    """Return `weight` in the data type of its products.

    The type is independent of the row count, so a sentence is rounded equally in any batch.
    """
    return (
        weight.bfloat16() if is_bf16_enabled() and min(weight.shape) >= MIN_BF16_WIDTH else weight
    )


def add_product(total: Tensor, rows: Tensor, factor: Tensor) -> Tensor:
    """Compute `total += rows @ factor` in place, for a `factor` from `cast_weight`."""
    if factor.dtype != torch.bfloat16:
        return total.addmm_(rows, factor)
    return total.add_((_round_and_pad(rows) @ factor)[: len(rows)])


def compute_weight_gradient(gradient: Tensor, rows: Tensor, factor: Tensor) -> Tensor:
    """Return `gradient.T @ rows`, in the data type of `factor`."""
    if factor.dtype != torch.bfloat16:
        return gradient.T @ rows
    return _round_and_pad(gradient).T @ _round_and_pad(rows)


def apply_linear(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return `rows @ weight.T + bias` in the current precision. `rows` must be [rows, width]."""
    factor = cast_weight(weight)
    if factor is weight:
        return functional.linear(rows, weight, bias)
    product = _RoundedLinear.apply(rows, factor)
    return product if bias is None else product.add_(bias)


class Linear(nn.Linear):
    """An `nn.Linear` that follows `use_precision`. Its input must be [rows, width]."""

    def forward(self, rows: Tensor) -> Tensor:
        return apply_linear(rows, self.weight, self.bias)


class _RoundedLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, factor: Tensor) -> Tensor:
        rounded = _round_and_pad(rows)
        ctx.save_for_backward(rounded, factor)
        return (rounded @ factor.T)[: len(rows)].float()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor]:
        rows, factor = ctx.saved_tensors
        rounded = _round_and_pad(gradient)
        rows_gradient = (rounded @ factor)[: len(gradient)] if ctx.needs_input_grad[0] else None
        return rows_gradient, rounded.T @ rows


def _round_and_pad(rows: Tensor) -> Tensor:
    """Return `rows` in bf16, padded with zero rows to one of four sizes per power of two."""
    count = len(rows)
    step = max(MIN_PADDING_STEP, (1 << count.bit_length()) // 8)
    padded = rows.new_empty(count + -count % step, rows.shape[1], dtype=torch.bfloat16)
    padded[:count], padded[count:] = rows, 0
    return padded
