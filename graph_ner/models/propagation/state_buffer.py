"""A differentiable matrix whose reads and writes cost only the rows that they access.

Plain autograd would copy the whole matrix at each write, and allocate a full gradient at each read.
Here all reads add into one gradient buffer. A scalar dependency token, passed from each write to
the following reads and write, makes autograd run the backward step of a write after theirs.
"""

from typing import Any

import torch
from torch import Tensor


class StateBuffer:
    """Each row must be written exactly once, before it is read.

    Args:
        row_count: The number of rows.
        width: The number of columns.
        like: A tensor with the buffer's data type and device.
    """

    def __init__(self, row_count: int, width: int, like: Tensor) -> None:
        self._values = like.new_empty(row_count, width)
        self._gradient = like.new_zeros(row_count if torch.is_grad_enabled() else 0, width)
        self._token = like.new_zeros(())

    def write(self, rows: Tensor, values: Tensor) -> None:
        """Store `values`, [rows, width], at the indices `rows`."""
        self._token = _Write.apply(self._token, values, rows, (self._values, self._gradient))

    def read(self, rows: Tensor) -> Tensor:
        """Return the values at the indices `rows`, [rows, width]."""
        return _Read.apply(self._token, rows, (self._values, self._gradient))


class _Write(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, token: Tensor, values: Tensor, rows: Tensor, buffers: tuple[Tensor, Tensor]
    ) -> Tensor:
        buffers[0].index_copy_(0, rows, values)
        ctx.rows, ctx.gradient = rows, buffers[1]
        return token.clone()

    @staticmethod
    def backward(ctx: Any, token: Tensor) -> tuple[Tensor | None, ...]:
        gradient = ctx.gradient.index_select(0, ctx.rows)
        ctx.gradient.index_fill_(0, ctx.rows, 0)  # reset for a second backward call
        return token, gradient, None, None


class _Read(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, token: Tensor, rows: Tensor, buffers: tuple[Tensor, Tensor]) -> Tensor:
        ctx.rows, ctx.gradient = rows, buffers[1]
        return buffers[0].index_select(0, rows)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        ctx.gradient.index_add_(0, ctx.rows, gradient)
        return gradient.new_zeros(()), None, None
