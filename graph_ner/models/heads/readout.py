"""The readout of node states."""

import numpy as np
from torch import Tensor, nn

from graph_ner.graphs.batch import Batch
from graph_ner.models.embeddings.node_inputs import stack_sibling_indices
from graph_ner.models.layers import Dropout, Term
from graph_ner.models.products import Linear
from graph_ner.trees.nodes import MISSING


class SiblingReadout(nn.Module):
    """O_i = (H_i ‖ H_left ‖ H_right) W + b, with zeros for a missing sibling.

    Args:
        hidden: The width of H.
        output_size: The width of O.
        use_siblings: If false, O_i = H_i W + b.
        dropout: The rate on H.
    """

    def __init__(
        self, *, hidden: int, output_size: int, use_siblings: bool, dropout: float
    ) -> None:
        super().__init__()
        self.slot_count, self.output_size = 3 if use_siblings else 1, output_size
        self.project = Linear(hidden, self.slot_count * output_size, bias=False)
        self.bias = nn.Parameter(self.project.weight.new_zeros(1, output_size))
        self.dropout = Dropout(dropout)

    def forward(self, batch: Batch, states: Tensor, node_indices: np.ndarray) -> list[Term]:
        """Return the terms whose `sum_rows` is O, [spans, output_size].

        Args:
            batch: Provides the siblings.
            states: H, [nodes, hidden].
            node_indices: [spans]: the node of each span. O is zero where it is `MISSING`.
        """
        projected = self.project(self.dropout(states)).view(-1, self.output_size)
        sources = stack_sibling_indices(batch.nodes)[node_indices, : self.slot_count]
        is_missing = (sources == MISSING) | (node_indices == MISSING)[:, None]
        rows = np.where(is_missing, MISSING, sources * self.slot_count + np.arange(self.slot_count))
        return [Term(projected, rows), Term(self.bias, np.minimum(node_indices, 0))]
