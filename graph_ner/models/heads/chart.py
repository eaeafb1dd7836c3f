"""The parser's head: from token vectors to tags and labelled spans that form a tree."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from graph_ner.graphs.batch import Batch
from graph_ner.models.products import Linear
from graph_ner.spans import Span

MAX_WINDOW_TOKENS = 150
"""A longer sentence is parsed in windows of at most this many tokens, under one root."""
MIN_SPAN_LOGIT = -0.4
"""The threshold for a constituent. It is negative because a missing node can cost an entity."""

Lengths = TypeVar("Lengths", int, np.ndarray)


def compute_window_size(token_count: Lengths) -> Lengths:
    """Return the size of the fewest equal windows that cover a sentence of `token_count` tokens."""
    window_count = -(-token_count // MAX_WINDOW_TOKENS)
    return -(-token_count // window_count)


class Chart(NamedTuple):
    """The predicted trees of a batch, with their spans in pre-order.

    Attributes:
        tags: [tokens]: indices into `ChartParser.tags`.
        starts: [spans], as tokens of the batch.
        ends: [spans], exclusive.
        span_logits: [spans]: the logit that the span is a constituent.
        label_logits: [spans, labels].
    """

    tags: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    span_logits: Tensor
    label_logits: Tensor


class ChartParser(nn.Module):
    """Each span is a constituent with probability sigmoid(first · last + bias[width]), where
    `first` and `last` come from its boundary tokens (after Gaddy et al. 2018, and Yu et al. 2020).

    Probable spans rarely cross, so conflicts are resolved greedily, without a cubic search.
    Only the selected spans are labelled.

    Args:
        token_size: The width of a token vector.
        tags: The part-of-speech tags.
        labels: The span labels.
    """

    def __init__(self, *, token_size: int, tags: Sequence[str], labels: Sequence[str]) -> None:
        super().__init__()
        self.tags, self.labels = list(tags), list(labels)
        self._tag_ids = {tag: index for index, tag in enumerate(tags)}
        self._label_ids = {label: index for index, label in enumerate(labels)}
        boundary_size, label_size = max(8, token_size // 3), max(8, token_size // 5)
        self._sizes = [len(tags), 2 * boundary_size, label_size, label_size]
        self.project = Linear(token_size, sum(self._sizes))
        self.pairing = Linear(boundary_size, boundary_size)
        self.width_bias = nn.Parameter(-torch.arange(1.0, MAX_WINDOW_TOKENS + 1).log()[:, None] - 1)
        self.width_vectors = nn.Parameter(torch.zeros(4, label_size))
        self.label = Linear(label_size, max(1, len(labels)))

    def compute_loss(
        self, batch: Batch, tokens: Tensor, gold_spans: Sequence[Sequence[Span]]
    ) -> Tensor:
        """Return the loss, summed over tags, spans and labels.

        Args:
            batch: Sentences with trees, which provide the gold tags.
            tokens: [tokens, token_size].
            gold_spans: The labelled spans of each sentence, in its token indices.
        """
        tag_logits, boundaries, first, last = self.project(tokens).split(self._sizes, dim=1)
        trees = [example.sentence.tree for example in batch.examples]
        tags = [self._tag_ids.get(tag, 0) for tree in trees if tree for tag in tree.tags]
        rows = [
            (start + offset, end + offset, self._label_ids.get(label, 0))
            for offset, spans in zip(batch.token_offsets.tolist(), gold_spans, strict=False)
            for start, end, label in spans
        ]
        starts, ends, labels = np.array(rows, dtype=np.int64).reshape(-1, 3).T

        logits, valid_mask, window_starts = self._compute_span_logits(batch, boundaries)
        windows = np.searchsorted(window_starts, starts, side="right") - 1
        is_in_window = np.searchsorted(window_starts, ends - 1, side="right") - 1 == windows
        windows = windows[is_in_window]
        offsets = window_starts[windows]
        is_gold = np.zeros(logits.shape, dtype=bool)
        is_gold[windows, starts[is_in_window] - offsets, ends[is_in_window] - 1 - offsets] = True
        span_targets, label_targets, tag_targets = batch.to_tensors(is_gold, labels, np.array(tags))
        span_loss = functional.binary_cross_entropy_with_logits(
            logits, span_targets.to(logits), weight=valid_mask.to(logits), reduction="sum"
        )
        label_logits = self._compute_label_logits(batch, first, last, starts, ends)
        return (
            span_loss
            + functional.cross_entropy(label_logits, label_targets, reduction="sum")
            + functional.cross_entropy(tag_logits, tag_targets, reduction="sum")
        )

    def parse(self, batch: Batch, tokens: Tensor) -> Chart:
        """Predict the trees of `batch` from `tokens`, [tokens, token_size]."""
        tag_logits, boundaries, first, last = self.project(tokens).split(self._sizes, dim=1)
        logits, valid_mask, window_starts = self._compute_span_logits(batch, boundaries)
        candidates = ((logits > MIN_SPAN_LOGIT) & valid_mask).nonzero()
        windows, first_tokens, last_tokens = candidates.cpu().numpy().T
        starts = window_starts[windows] + first_tokens
        ends = window_starts[windows] + last_tokens + 1
        span_logits = logits[candidates.unbind(1)]
        order = np.lexsort((-ends, starts))
        scores = span_logits.detach().cpu().numpy()[order]
        selected = order[
            _select_non_crossing(starts[order].tolist(), ends[order].tolist(), scores.tolist())
        ]
        starts, ends = starts[selected], ends[selected]
        return Chart(
            tag_logits.detach().cpu().numpy().argmax(axis=1),
            starts,
            ends,
            span_logits[batch.to_tensor(selected)],
            self._compute_label_logits(batch, first, last, starts, ends),
        )

    def _compute_span_logits(
        self, batch: Batch, boundaries: Tensor
    ) -> tuple[Tensor, Tensor, np.ndarray]:
        """Score all spans within each window.

        Returns:
            The logits, [windows, length, length] by first and last token; a mask of the same
            shape for the valid spans; and the first token of each window, [windows].
        """
        window_sizes = compute_window_size(batch.lengths)[batch.sentence_of_token]
        window_starts = np.flatnonzero(batch.position_of_token % window_sizes == 0)
        lengths = np.diff(window_starts, append=batch.token_count)
        steps = np.arange(lengths.max())
        widths = steps - steps[:, None]
        token_indices, width_indices, valid_mask = batch.to_tensors(
            np.minimum(window_starts[:, None] + steps, batch.token_count - 1),
            np.abs(widths),
            (widths >= 0) & (steps < lengths[:, None])[:, None, :],
        )
        first, last = functional.leaky_relu(boundaries, 0.1).chunk(2, dim=1)
        first = functional.embedding(token_indices, self.pairing(first))
        last = functional.embedding(token_indices, last)
        bias = functional.embedding(width_indices, self.width_bias)[..., 0]
        return first @ last.transpose(1, 2) + bias, valid_mask, window_starts

    def _compute_label_logits(
        self, batch: Batch, first: Tensor, last: Tensor, starts: np.ndarray, ends: np.ndarray
    ) -> Tensor:
        widths = np.minimum(ends - starts, len(self.width_vectors)) - 1
        first_tokens, last_tokens, width_indices = batch.to_tensors(starts, ends - 1, widths)
        hidden = (
            first.index_select(0, first_tokens)
            + last.index_select(0, last_tokens)
            + self.width_vectors.index_select(0, width_indices)
        )
        return self.label(hidden.relu())


def _select_non_crossing(starts: list[int], ends: list[int], scores: list[float]) -> np.ndarray:
    """Return the indices of a non-crossing subset of spans in pre-order, by higher score."""
    is_selected = np.ones(len(starts), dtype=bool)
    open_spans: list[int] = []
    for span, (start, end) in enumerate(zip(starts, ends, strict=True)):
        while open_spans and ends[open_spans[-1]] <= start:
            open_spans.pop()
        if open_spans and ends[open_spans[-1]] < end:
            crossed = [index for index in open_spans if ends[index] < end]
            if any(scores[index] >= scores[span] for index in crossed):
                is_selected[span] = False
                continue
            is_selected[crossed] = False
            del open_spans[-len(crossed) :]
        open_spans.append(span)
    return np.flatnonzero(is_selected)
