"""Concatenated examples. Token and node indices run through the batch, sentence by sentence."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import dgl
import numpy as np
import torch
from torch import Tensor

from graph_ner.document import group_by_document
from graph_ner.graphs.example import Example
from graph_ner.graphs.forest import build_forest_graph
from graph_ner.graphs.levels import Levels
from graph_ner.graphs.transfer import move_arrays
from graph_ner.graphs.vocabulary import normalize_token
from graph_ner.trees.nodes import MISSING, NODE_COLUMNS, TOKEN_COLUMNS, NodeColumns


def compute_offsets(counts: Sequence[int] | np.ndarray) -> np.ndarray:
    """Return [groups + 1]: the start of each group of `counts` items, then the total."""
    return np.concatenate([[0], np.cumsum(counts)])


class TokenTensors(NamedTuple):
    """The `Batch` arrays of the same names, on the batch's device."""

    word_of_token: Tensor
    sentence_of_token: Tensor
    token_offsets: Tensor


class PaddedLayout(NamedTuple):
    """Indices between concatenated tokens and a time-major padded matrix.

    Attributes:
        token_of_cell: [length, sentences]. Padding follows the tokens and refers to token 0.
        cell_of_token: [tokens], into the flattened matrix.
    """

    token_of_cell: Tensor
    cell_of_token: Tensor


class Batch:
    """Examples with their index arrays, each computed on first access.

    The arrays are NumPy arrays. `token_tensors`, `padded_layouts` and `levels` each move a group
    of them to `device` in one transfer, and cache the result.

    Args:
        examples: Non-empty sentences.
        device: The model's device.

    Attributes:
        lengths: [sentences], in tokens.
        token_offsets: [sentences + 1]: the first token of each sentence, then `token_count`.
    """

    def __init__(self, examples: Sequence[Example], device: torch.device | str = "cpu") -> None:
        self.examples = examples
        self.device = torch.device(device)
        self.lengths = np.array([len(example) for example in examples])
        self.token_offsets = compute_offsets(self.lengths)
        self.token_count = int(self.token_offsets[-1])

    def to_tensors(self, *arrays: np.ndarray) -> list[Tensor]:
        """Return `arrays` as read-only tensors on `device`, moved in one transfer."""
        return move_arrays(arrays, self.device)

    def to_tensor(self, array: np.ndarray) -> Tensor:
        """Return `array` as a read-only tensor on `device`."""
        return move_arrays([array], self.device)[0]

    @cached_property
    def document_offsets(self) -> np.ndarray:
        """[documents + 1]: the first sentence of each document, then the sentence count.

        Documents are complete and in reading order only if the model sets `batches_documents`.
        """
        documents = group_by_document(example.sentence for example in self.examples)
        return compute_offsets([len(document) for document in documents])

    @cached_property
    def document_of_sentence(self) -> np.ndarray:
        """[sentences]: indices into `document_offsets`."""
        sizes = np.diff(self.document_offsets)
        return np.repeat(np.arange(len(sizes)), sizes)

    @cached_property
    def sentence_of_token(self) -> np.ndarray:
        """[tokens]: indices into `examples`."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @cached_property
    def position_of_token(self) -> np.ndarray:
        """[tokens]: the index of each token within its sentence."""
        return np.arange(self.token_count) - self.token_offsets[self.sentence_of_token]

    @cached_property
    def words(self) -> tuple[list[str], np.ndarray]:
        """The distinct tokens, normalised, and `word_of_token`, [tokens]: indices into them."""
        indices: dict[str, int] = {}
        tokens = (token for e in self.examples for token in e.forms or e.sentence.tokens)
        word_of_token = np.array([indices.setdefault(token, len(indices)) for token in tokens])
        return [normalize_token(word) for word in indices], word_of_token

    @cached_property
    def token_tensors(self) -> TokenTensors:
        """The per-token indices on `device`."""
        arrays = self.words[1], self.sentence_of_token, self.token_offsets
        return TokenTensors(*self.to_tensors(*arrays))

    @cached_property
    def padded_layouts(self) -> tuple[PaddedLayout, PaddedLayout]:
        """The left-to-right and the right-to-left layout on `device`."""
        sentences, positions = self.sentence_of_token, self.position_of_token
        sentence_count = len(self.lengths)
        arrays = []
        for steps in (positions, self.lengths[sentences] - 1 - positions):
            token_of_cell = np.zeros((self.lengths.max(), sentence_count), dtype=np.int64)
            token_of_cell[steps, sentences] = np.arange(self.token_count)
            arrays += [token_of_cell, steps * sentence_count + sentences]
        tensors = self.to_tensors(*arrays)
        return PaddedLayout(*tensors[:2]), PaddedLayout(*tensors[2:])

    @cached_property
    def _node_tables(self) -> list[np.ndarray]:
        return [example.nodes.table for example in self.examples if example.nodes is not None]

    @cached_property
    def node_offsets(self) -> np.ndarray:
        """[sentences + 1]: the root of each sentence, then the node count."""
        return compute_offsets([len(table) for table in self._node_tables])

    @cached_property
    def sentence_of_node(self) -> np.ndarray:
        """[nodes]: indices into `examples`."""
        return np.repeat(np.arange(len(self.lengths)), np.diff(self.node_offsets))

    @cached_property
    def nodes(self) -> NodeColumns:
        """The nodes of all trees in pre-order, with the batch's token and node indices."""
        table = np.concatenate(self._node_tables, dtype=np.int64)
        table[:, TOKEN_COLUMNS] += self.token_offsets[self.sentence_of_node, None]
        neighbors = table[:, NODE_COLUMNS]
        neighbors += (neighbors != MISSING) * self.node_offsets[self.sentence_of_node, None]
        return NodeColumns(table)

    @cached_property
    def symbols(self) -> np.ndarray:
        """[nodes]: the id of each node's tag or phrase label."""
        parts = [example.symbols for example in self.examples if example.symbols is not None]
        return np.concatenate(parts, dtype=np.int64)

    @cached_property
    def graph(self) -> dgl.DGLGraph:
        """The trees as one batched heterograph, on the CPU."""
        return build_forest_graph(self.nodes.parent, tree_sizes=np.diff(self.node_offsets))

    @cached_property
    def levels(self) -> Levels:
        """The node order of a tree pass, on `device`."""
        return Levels(self.graph, self.nodes, self.device)

    def lookup_span_values(
        self,
        starts: np.ndarray,
        ends: np.ndarray,
        entries: Iterable[Iterable[tuple[int, int, int]]],
    ) -> np.ndarray:
        """Look up a value for each span.

        Args:
            starts: [spans], as tokens of the batch.
            ends: [spans], exclusive.
            entries: For each sentence, `(start, end, value)` in its token indices.

        Returns:
            [spans]: the value of the span's first entry, or 0 if it has none.
        """
        stride = self.token_count + 1
        rows = [
            ((start + offset) * stride + end + offset, value)
            for offset, spans in zip(self.token_offsets.tolist(), entries, strict=False)
            for start, end, value in spans
        ]
        keys, values = np.array([*rows, (stride * stride, 0)]).T
        keys, first_rows = np.unique(keys, return_index=True)
        query_keys = starts * stride + ends
        indices = np.searchsorted(keys, query_keys)
        return np.where(keys[indices] == query_keys, values[first_rows][indices], 0)

    def match_lexicon(self, starts: np.ndarray, ends: np.ndarray, lexicon_index: int) -> np.ndarray:
        """Return [spans]: 1 where the tokens `starts:ends` are in lexicon `lexicon_index`."""
        entries = (
            [(start, end, 1) for start, end, index in example.matches if index == lexicon_index]
            for example in self.examples
        )
        return self.lookup_span_values(starts, ends, entries)
