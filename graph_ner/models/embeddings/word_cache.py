"""A tagging-time cache of the features that depend only on the word."""

import threading
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from graph_ner.graphs.transfer import move_arrays

MAX_ELEMENTS = 32_000_000
MAX_WORDS = 200_000


class WordCache(nn.Module):
    """A per-thread table of rows by word, cleared when it is full or the weights may change."""

    def __init__(self) -> None:
        super().__init__()
        self._local = threading.local()  # so that threads can share a tagger
        self.register_load_state_dict_post_hook(WordCache.clear_cache)

    @property
    def is_enabled(self) -> bool:
        """True in evaluation mode under `torch.inference_mode`."""
        return not self.training and torch.is_inference_mode_enabled()

    def clear_cache(self, *_: Any) -> None:
        """Discard the rows of all threads."""
        self._local = threading.local()

    def train(self, mode: bool = True) -> Self:
        self.clear_cache()
        return super().train(mode)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_local": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.clear_cache()

    def forward(self, words: Sequence[str], compute: Callable[[Sequence[str]], Tensor]) -> Tensor:
        """Return `compute(words)`, [words, width], calling it only for the uncached `words`."""
        if not self.is_enabled:
            return compute(words)
        local = self._local
        rows: dict[str, int] = getattr(local, "rows", {})
        new_words = [word for word in dict.fromkeys(words) if word not in rows]
        if new_words:
            if not rows or len(rows) + len(new_words) > len(local.table):
                rows, new_words = {}, list(dict.fromkeys(words))
            values = compute(new_words)
            if not rows:
                capacity = min(MAX_WORDS, MAX_ELEMENTS // values.shape[1])
                local.table = values.new_empty(max(capacity, len(new_words)), values.shape[1])
                local.rows = rows
            local.table[len(rows) : len(rows) + len(new_words)] = values
            rows.update(zip(new_words, range(len(rows), len(rows) + len(new_words)), strict=True))
        (indices,) = move_arrays([np.array([rows[word] for word in words])], local.table.device)
        return local.table.index_select(0, indices)
