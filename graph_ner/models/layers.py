"""Small layers that several models use."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from graph_ner.graphs.transfer import move_arrays
from graph_ner.trees.nodes import MISSING


class Dropout(nn.Module):
    """Dropout with `rate` rounded to a multiple of 1/256.

    On a CPU, torch draws one random number per element. Using each of a draw's eight bytes is ten
    times faster.
    """

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.threshold = min(round(rate * 256), 255)

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not self.threshold:
            return values
        size = values.numel()
        bits = torch.empty(size // 8 + 1, dtype=torch.int64, device=values.device)
        draws = bits.random_(-(2**63), None).view(torch.uint8)[:size].view(values.shape)
        scale = 256 / (256 - self.threshold)
        return values * draws.ge_(self.threshold).to(values.dtype).mul_(scale)


class Term(NamedTuple):
    """One summand of `sum_rows`.

    Attributes:
        table: [rows, width].
        rows: [items] or [items, count]: each item's indices into `table`. `MISSING` adds nothing.
        weights: A factor for each element of `rows`.
    """

    table: Tensor
    rows: np.ndarray
    weights: Tensor | None = None


def sum_rows(terms: Sequence[Term]) -> Tensor:
    """Return [items, width]: the sum of each item's rows in `terms`, in one pass over memory."""
    table = torch.cat([term.table for term in terms])
    blocks, masks, offset = [], [], 0
    for term in terms:
        rows = term.rows.reshape(len(term.rows), -1)
        masks.append(rows != MISSING)
        blocks.append(np.where(masks[-1], rows + offset, 0))
        offset += len(term.table)
    arrays = np.concatenate(blocks, axis=1), np.concatenate(masks, axis=1)
    indices, mask = move_arrays(arrays, table.device)
    weights, column = mask.to(table.dtype), 0
    for term, block in zip(terms, blocks, strict=True):
        if term.weights is not None:
            weights[:, column : column + block.shape[1]] *= term.weights.view(block.shape)
        column += block.shape[1]
    return functional.embedding_bag(indices, table, mode="sum", per_sample_weights=weights)


def gather_indices(values: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Return `values[indices]`, with `MISSING` where the index is `MISSING`."""
    return np.where(indices == MISSING, MISSING, values[indices])
