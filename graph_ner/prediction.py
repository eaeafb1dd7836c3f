"""A model's output for one sentence."""

from collections.abc import Container
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from graph_ner.scoring.decoding import Decoding
from graph_ner.sentence import Sentence
from graph_ner.spans import ScoredSpan
from graph_ner.trees.nodes import Nodes

NO_ENTITY = "(none)"


@dataclass(frozen=True)
class ShortSpans:
    """The set of all `(start, end)` extents of up to `width` tokens."""

    width: int

    def __contains__(self, extent: object) -> bool:
        return isinstance(extent, tuple) and extent[1] - extent[0] <= self.width


@dataclass(frozen=True)
class WindowSpans:
    """The set of all `(start, end)` extents inside one of the disjoint windows of `size` tokens."""

    size: int

    def __contains__(self, extent: object) -> bool:
        return isinstance(extent, tuple) and extent[0] // self.size == (extent[1] - 1) // self.size


class OutputSpace(NamedTuple):
    """What a model can output on its candidate spans.

    Attributes:
        classes: The sets of types that the model can assign to one span.
        decoding: The constraints between spans.
    """

    classes: tuple[tuple[str, ...], ...]
    decoding: Decoding


@dataclass(frozen=True)
class Prediction:
    """The entities that a model predicts in one sentence, and the scores behind them."""

    sentence: Sentence
    """The input with its gold entities, if any, and the tree that the model read."""
    entities: list[ScoredSpan]
    """The result after decoding, in reading order."""
    proposals: list[ScoredSpan]
    """Every span that the model classified as an entity, before decoding resolved conflicts."""
    labels: tuple[str, ...]
    """`NO_ENTITY`, then the model's types: the columns of `probabilities`."""
    nodes: Nodes | None = None
    """The nodes that were classified. None for a model that does not classify nodes."""
    probabilities: np.ndarray | None = None
    """[nodes, labels]. A row sums to over 1 where the node may have several types."""
    extra_candidates: Container[tuple[int, int]] = frozenset()
    """The candidate spans that are not nodes. If empty and `nodes` is None, every span is one."""
    output_space: OutputSpace | None = None
    """If None, one type of `labels` for each span, with nested decoding."""
