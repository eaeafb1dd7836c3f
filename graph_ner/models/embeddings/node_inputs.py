"""The raw features I of each node, and their product with the first layer's weights."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from graph_ner.graphs.batch import Batch
from graph_ner.graphs.vocabulary import Vocabulary
from graph_ner.models.layers import Dropout, Term, gather_indices, sum_rows
from graph_ner.models.products import apply_linear
from graph_ner.trees.nodes import MISSING, NodeColumns

TAG_SCALE = 10.0

TOKEN_SLOTS = {
    "own": lambda nodes: np.where(nodes.is_leaf, nodes.start, MISSING),
    "head": lambda nodes: nodes.head,
    "left_head": lambda nodes: gather_indices(nodes.head, nodes.left),
    "right_head": lambda nodes: gather_indices(nodes.head, nodes.right),
}
"""For each slot, a function from the nodes to the token that each node reads, or `MISSING`."""
HEAD_SLOTS = ("head", "left_head", "right_head")
SENTENCE_MEAN = "mean"
"""The slot of the sentence's mean vector. It must be the last slot."""


def stack_sibling_indices(nodes: NodeColumns) -> np.ndarray:
    """Return [nodes, 3]: each of `nodes`, its left sibling and its right sibling."""
    return np.stack([np.arange(len(nodes)), nodes.left, nodes.right], axis=1)


class NodeInputs(nn.Module):
    """I W + b, where I = vectors of `slots` ‖ one-hot tags of the node and siblings ‖ lexicon bits.

    I is never materialised. A word that many nodes read is multiplied once per slot, and a
    one-hot block is a look-up. A word's dropout mask is therefore shared within a slot and batch.

    Args:
        vocabulary: Provides the symbols and the lexicons.
        slots: Keys of `TOKEN_SLOTS`, optionally followed by `SENTENCE_MEAN`.
        vector_size: The width of a word or token vector.
        output_size: The width of the result.
        use_tags: Whether I includes the tags.
        tag_dropout: The rate on the one-hot tags.
        vector_dropout: The rate on the vectors.
    """

    def __init__(
        self,
        *,
        vocabulary: Vocabulary,
        slots: Sequence[str],
        vector_size: int,
        output_size: int,
        use_tags: bool,
        tag_dropout: float,
        vector_dropout: float,
    ) -> None:
        super().__init__()
        self.symbol_count = len(vocabulary.symbol_ids) + 1 if use_tags else 0
        lexicon_count = len(vocabulary.lexicons)
        bound = max(1, len(slots) * vector_size + 3 * self.symbol_count) ** -0.5

        def create_weight(*shape: int) -> nn.Parameter:
            return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))

        self.vectors = nn.ParameterDict(
            [(slot, create_weight(output_size, vector_size)) for slot in slots]
        )
        self.bias = create_weight(1, output_size)
        self.tags = create_weight(3 * self.symbol_count, output_size) if use_tags else None
        self.lexicons = create_weight(lexicon_count, output_size) if lexicon_count else None
        self.tag_dropout = Dropout(tag_dropout)
        self.vector_dropout = Dropout(vector_dropout)

    def append_products(self, vectors: Tensor) -> Tensor:
        """Return `vectors`, [words, vector_size], ‖ their product for each token slot."""
        weights = (weight for slot, weight in self.vectors.items() if slot != SENTENCE_MEAN)
        products = [apply_linear(vectors, weight) for weight in weights]
        return torch.cat([vectors, *products], dim=1)

    def forward(
        self,
        batch: Batch,
        vectors: Tensor,
        row_of_token: np.ndarray,
        extra_terms: Sequence[Term] = (),
        *,
        products: Tensor | None = None,
    ) -> Tensor:
        """Return I W + b, [nodes, output_size].

        Args:
            batch: Provides the nodes, their symbols and the lexicon matches.
            vectors: [rows, vector_size].
            row_of_token: [tokens]: indices into `vectors`.
            extra_terms: Added to the result.
            products: The columns that `append_products` adds to `vectors`, if they are cached.
        """
        nodes = batch.nodes
        terms = []
        for slot_index, (slot, weight) in enumerate(self.vectors.items()):
            if slot == SENTENCE_MEAN:
                token_rows, offsets = batch.to_tensors(row_of_token, batch.token_offsets[:-1])
                slot_vectors = functional.embedding_bag(token_rows, vectors, offsets)
                rows = batch.sentence_of_node
            else:
                rows = gather_indices(row_of_token, TOKEN_SLOTS[slot](nodes))
                if products is not None:
                    terms.append(Term(products.split(len(weight), dim=1)[slot_index], rows))
                    continue
                slot_vectors, rows = _select_used_rows(batch, vectors, rows)
            terms.append(Term(apply_linear(self.vector_dropout(slot_vectors), weight), rows))
        terms.append(Term(self.bias, np.zeros(len(nodes), dtype=np.int64)))
        if self.tags is not None:
            symbols = gather_indices(batch.symbols, stack_sibling_indices(nodes))
            rows = np.where(symbols == MISSING, MISSING, symbols + self.symbol_count * np.arange(3))
            scales = self.tag_dropout(self.tags.new_full(rows.shape, TAG_SCALE))
            terms.append(Term(self.tags, rows, scales))
        if self.lexicons is not None:
            terms.append(build_lexicon_term(batch, self.lexicons, nodes.start, nodes.end))
        return sum_rows([*terms, *extra_terms])


def build_lexicon_term(batch: Batch, table: Tensor, starts: np.ndarray, ends: np.ndarray) -> Term:
    """Return a term that adds row n of `table` to each span `starts:ends` in lexicon n."""
    rows = [
        np.where(batch.match_lexicon(starts, ends, index), index, MISSING)
        for index in range(len(table))
    ]
    return Term(table, np.stack(rows, axis=1))


def _select_used_rows(batch: Batch, vectors: Tensor, rows: np.ndarray) -> tuple[Tensor, np.ndarray]:
    """Return the `vectors` that `rows` refers to, and `rows` as indices into those."""
    is_used = np.zeros(len(vectors) + 1, dtype=bool)
    is_used[rows] = True
    if is_used[:-1].all():
        return vectors, rows
    used_rows = batch.to_tensor(np.flatnonzero(is_used[:-1]))
    return vectors.index_select(0, used_rows), gather_indices(np.cumsum(is_used) - 1, rows)
