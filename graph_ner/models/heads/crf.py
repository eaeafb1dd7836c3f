"""A linear-chain CRF (Lafferty et al. 2001) over concatenated sentences.

    P(tags) ∝ exp(Σ_t emissions[t, tag_t] + Σ_t transitions[tag_t-1, tag_t])

A score of -inf disallows a tag or transition. The recursions consist of many small steps, which
are fastest in NumPy, so the gradient comes from the marginals instead of from autograd.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

MIN_EXP_SUM = 1e-280
"""The lower bound of a sum of exponentials, whose largest term is about 1."""
VITERBI_BLOCK_SIZE = 2**17
"""The number of elements of [sentences, tags, tags] that one Viterbi step holds at a time."""

Step = Callable[[np.ndarray], np.ndarray]


class Lattice:
    """The distribution over the tag sequences of some sentences.

    Args:
        emissions: [tokens, tags].
        transitions: [tags, tags]: the score of the column's tag after the row's.
        lengths: [sentences], in tokens.
    """

    def __init__(self, emissions: Tensor, transitions: Tensor, lengths: np.ndarray) -> None:
        self.emissions = emissions.detach().cpu().double().numpy()
        self.transitions = transitions.detach().cpu().double().numpy()
        self._weights = np.exp(self.transitions)
        self._lengths = lengths
        self._last = np.cumsum(lengths) - 1
        self._first = self._last + 1 - lengths
        self.non_initial_tokens = np.delete(np.arange(len(emissions)), self._first)
        """The indices of all tokens but the first of each sentence."""

    def _sweep(self, step: Step, direction: int) -> np.ndarray:
        """[tokens, tags]: the scores of the paths that reach each tag, its emission included."""
        scores = self.emissions.copy()
        origins = self._first if direction == 1 else self._last
        for distance in range(1, self._lengths.max()):
            tokens = origins[self._lengths > distance] + direction * distance
            scores[tokens] += step(scores[tokens - direction])
        return scores

    @cached_property
    def _prefixes(self) -> np.ndarray:
        return self._sweep(lambda scores: _multiply_in_log_space(scores, self._weights), 1)

    @cached_property
    def _suffixes(self) -> np.ndarray:
        """Like `_prefixes` from the right, but without the tag's own emission."""
        from_right = self._sweep(lambda scores: _multiply_in_log_space(scores, self._weights.T), -1)
        suffixes = np.zeros_like(from_right)
        non_initial = self.non_initial_tokens
        suffixes[non_initial - 1] = _multiply_in_log_space(from_right[non_initial], self._weights.T)
        return suffixes

    @cached_property
    def log_partitions(self) -> np.ndarray:
        """[sentences]: log Z."""
        return np.logaddexp.reduce(self._prefixes[self._last], axis=1)

    def compute_expected_counts(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the gradients of Σ log Z: [tokens, tags] and [tags, tags]."""
        log_partitions = np.repeat(self.log_partitions, self._lengths)[:, None]
        marginals = np.exp(self._prefixes + self._suffixes - log_partitions)
        before = self._prefixes[self.non_initial_tokens - 1]
        before = np.exp(before - before.max(axis=1, keepdims=True))
        after = marginals[self.non_initial_tokens] / np.maximum(before @ self._weights, MIN_EXP_SUM)
        return marginals, before.T @ after * self._weights

    def decode_viterbi(self) -> np.ndarray:
        """Return the most probable tag sequence, [tokens]."""
        block_size = max(1, VITERBI_BLOCK_SIZE // self.transitions.size)

        def maximize(scores: np.ndarray) -> np.ndarray:
            blocks = (
                scores[start : start + block_size, :, None]
                for start in range(0, len(scores), block_size)
            )
            return np.concatenate([(block + self.transitions).max(axis=1) for block in blocks])

        best = self._sweep(maximize, 1)
        tags = best.argmax(axis=1)
        for distance in range(1, self._lengths.max()):
            tokens = self._last[self._lengths > distance] - distance
            tags[tokens] = (best[tokens] + self.transitions.T[tags[tokens + 1]]).argmax(axis=1)
        return tags

    def compute_span_probabilities(
        self, tags: np.ndarray, starts: np.ndarray, ends: np.ndarray
    ) -> np.ndarray:
        """Return [spans]: the marginal probability of `tags[start:end]` for `starts` and `ends`."""
        token_scores = self.emissions[np.arange(len(tags)), tags]
        non_initial, last_tokens = self.non_initial_tokens, ends - 1
        token_scores[non_initial] += self.transitions[tags[non_initial - 1], tags[non_initial]]
        cumulative = np.cumsum(token_scores)
        inside = cumulative[last_tokens] - cumulative[starts]
        outside = (
            self._prefixes[starts, tags[starts]] + self._suffixes[last_tokens, tags[last_tokens]]
        )
        log_partitions = self.log_partitions[np.searchsorted(self._last, starts)]
        return np.exp(inside + outside - log_partitions).clip(max=1)


def _multiply_in_log_space(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return log(exp(scores) @ weights), without overflow."""
    maxima = scores.max(axis=1, keepdims=True)
    return np.log(np.maximum(np.exp(scores - maxima) @ weights, MIN_EXP_SUM)) + maxima


class _NegativeLogLikelihood(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, emissions: Tensor, transitions: Tensor, lengths: np.ndarray, tags: np.ndarray
    ) -> Tensor:
        lattice = Lattice(emissions, transitions, lengths)
        gold_emissions = np.arange(len(tags)), tags
        gold_transitions = tags[lattice.non_initial_tokens - 1], tags[lattice.non_initial_tokens]
        emission_gradient, transition_gradient = lattice.compute_expected_counts()
        emission_gradient[gold_emissions] -= 1
        np.subtract.at(transition_gradient, gold_transitions, 1)
        ctx.save_for_backward(
            emissions.new_tensor(emission_gradient), emissions.new_tensor(transition_gradient)
        )
        gold = lattice.emissions[gold_emissions].sum() + lattice.transitions[gold_transitions].sum()
        return emissions.new_tensor(lattice.log_partitions.sum() - gold)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        emission_gradient, transition_gradient = ctx.saved_tensors
        return gradient * emission_gradient, gradient * transition_gradient, None, None


def compute_crf_loss(
    emissions: Tensor, transitions: Tensor, lengths: np.ndarray, tags: np.ndarray
) -> Tensor:
    """Return -log P(`tags`), summed over the sentences. The other arguments are `Lattice`'s."""
    return _NegativeLogLikelihood.apply(emissions, transitions, lengths, tags)
