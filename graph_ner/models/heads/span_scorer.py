"""Classification of spans from their boundary tokens."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from graph_ner.graphs.batch import Batch
from graph_ner.models.embeddings.node_inputs import build_lexicon_term
from graph_ner.models.layers import Dropout, Term, sum_rows
from graph_ner.models.products import Linear

WIDTH_BUCKET_BOUNDS = np.array([1, 2, 3, 4, 5, 7, 10, 15, 25])
# Few spans are entities. The bias starts from that prior, and the loss margin favours recall.
NO_ENTITY_BIAS = 5
ENTITY_MARGIN = 1.0


def enumerate_spans(batch: Batch, max_width: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the starts and ends, each [spans], of the spans of `batch` of up to `max_width`."""
    remaining_counts = batch.lengths[batch.sentence_of_token] - batch.position_of_token
    starts, last_offsets = np.nonzero(np.arange(max_width) < remaining_counts[:, None])
    return starts, starts + last_offsets + 1


class SpanScorer(nn.Module):
    """logits = ReLU(first W_f + last W_l + width vector + lexicon vectors + extra terms) W + b

    Args:
        token_size: The width of a token vector.
        hidden: The width of the hidden layer.
        class_count: The number of logits. Class 0 is no entity.
        lexicon_count: The number of lexicons.
        dropout: The rate on the hidden layer.
    """

    def __init__(
        self, *, token_size: int, hidden: int, class_count: int, lexicon_count: int, dropout: float
    ) -> None:
        super().__init__()
        self.hidden = hidden
        self.boundaries = Linear(token_size, 2 * hidden)
        self.widths = nn.Parameter(torch.zeros(len(WIDTH_BUCKET_BOUNDS) + 1, hidden))
        self.lexicons = nn.Parameter(torch.zeros(lexicon_count, hidden)) if lexicon_count else None
        self.dropout = Dropout(dropout)
        self.output = Linear(hidden, class_count)
        with torch.no_grad():
            self.output.bias[0] += NO_ENTITY_BIAS

    def forward(
        self,
        batch: Batch,
        tokens: Tensor,
        shortcut: Tensor,
        starts: np.ndarray,
        ends: np.ndarray,
        extra_terms: Sequence[Term] = (),
    ) -> Tensor:
        """Return the logits, [spans, classes].

        Args:
            batch: Provides the lexicon matches.
            tokens: [tokens, token_size].
            shortcut: [tokens, 2 * hidden], added to first W_f ‖ last W_l.
            starts: [spans], as tokens of the batch.
            ends: [spans], exclusive.
            extra_terms: Added to the hidden layer, [spans, hidden].
        """
        boundaries = (self.boundaries(tokens) + shortcut).view(-1, self.hidden)
        terms = [
            Term(boundaries, np.stack([2 * starts, 2 * ends - 1], axis=1)),
            Term(self.widths, np.searchsorted(WIDTH_BUCKET_BOUNDS, ends - starts)),
            *extra_terms,
        ]
        if self.lexicons is not None:
            terms.append(build_lexicon_term(batch, self.lexicons, starts, ends))
        return self.output(self.dropout(sum_rows(terms).relu_()))
