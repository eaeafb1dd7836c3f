"""Edge builders: one function for each kind of edge that a `GraphEncoder` can use."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from graph_ner.errors import GraphNerError
from graph_ner.graphs.batch import Batch
from graph_ner.graphs.forest import DOWN, UP
from graph_ner.trees.nodes import MISSING

EdgeBuilder: TypeAlias = Callable[[Batch], np.ndarray]
"""Returns [2, edges]: the senders and the receivers, as indices into `Batch.nodes`."""

RIGHT_SIBLING, LEFT_SIBLING = "to_right_sibling", "to_left_sibling"
NEXT_WORD, PREVIOUS_WORD = "to_next_word", "to_previous_word"
SELF_LOOP = "to_itself"


def _link_to_targets(targets: np.ndarray) -> np.ndarray:
    senders = np.flatnonzero(targets != MISSING)
    return np.stack([senders, targets[senders]])


def _build_parent_edges(batch: Batch) -> np.ndarray:
    return _link_to_targets(batch.nodes.parent)


def _build_right_sibling_edges(batch: Batch) -> np.ndarray:
    return _link_to_targets(batch.nodes.right)


def _build_next_word_edges(batch: Batch) -> np.ndarray:
    leaves = np.flatnonzero(batch.nodes.is_leaf)
    non_initial_tokens = np.flatnonzero(batch.position_of_token)
    return np.stack([leaves[non_initial_tokens - 1], leaves[non_initial_tokens]])


def _build_self_loops(batch: Batch) -> np.ndarray:
    return np.tile(np.arange(len(batch.nodes)), (2, 1))


def reverse_edges(builder: EdgeBuilder) -> EdgeBuilder:
    """Return a builder of the edges of `builder` with senders and receivers swapped."""
    return lambda batch: builder(batch)[::-1]


EDGE_BUILDERS: dict[str, EdgeBuilder] = {
    UP: _build_parent_edges,
    DOWN: reverse_edges(_build_parent_edges),
    RIGHT_SIBLING: _build_right_sibling_edges,
    LEFT_SIBLING: reverse_edges(_build_right_sibling_edges),
    NEXT_WORD: _build_next_word_edges,
    PREVIOUS_WORD: reverse_edges(_build_next_word_edges),
    SELF_LOOP: _build_self_loops,
}


def build_edges(batch: Batch, kind: str) -> np.ndarray:
    """Return the senders and receivers of the edges of `kind` in `batch`, [2, edges].

    Raises:
        GraphNerError: `kind` is not a key of `EDGE_BUILDERS`.
    """
    if kind not in EDGE_BUILDERS:
        raise GraphNerError(
            f"unknown edge kind {kind!r}; expected one of: {', '.join(EDGE_BUILDERS)}"
        )
    return EDGE_BUILDERS[kind](batch)
