"""Encoders, which compute a state for each node of a batch."""

from abc import abstractmethod
from typing import Any

from torch import Tensor, nn

from graph_ner.config import Config
from graph_ner.graphs.batch import Batch
from graph_ner.models.cells import Cell
from graph_ner.models.component import Component
from graph_ner.models.layers import Dropout
from graph_ner.models.products import Linear
from graph_ner.models.propagation.passes import run_tree_pass
from graph_ner.models.propagation.schedules import SCHEDULES


class Encoder(Component):
    """The base class of a GNN that runs on `batch.graph`. A tree pass needs only a `Cell`.

    Args:
        config: The options of the run.

    Attributes:
        input_size: The width to which the node features are projected; `config.hidden`.
        output_size: The width of the result; `config.hidden`.
    """

    uses_dgl_kernels = True

    def __init__(self, *, config: Config) -> None:
        super().__init__()
        self.input_size = config.hidden
        self.output_size = config.hidden

    @abstractmethod
    def forward(self, batch: Batch, inputs: Tensor) -> Tensor:
        """Map `inputs`, [nodes, input_size], to [nodes, output_size] for the nodes of `batch`."""


class RecursiveEncoder(nn.Module):
    """Independent stacks of a cell, bottom-up and top-down, with their last states added:

        H_i = H_bot,i + H_top,i        (Li et al. 2017)

    Layer k reads layer k - 1 of the node, and layer k of its children or parent. It has the
    attributes and the `forward` signature of an `Encoder`.

    Args:
        cell_class: Instantiated once for each direction and layer.
        hidden: The width of a state.
        layer_count: The depth of each stack.
        directions: "up", "down" or "both".
        dropout: The rate between layers.
        schedule: A key of `SCHEDULES`; None means "levels".
    """

    def __init__(
        self,
        *,
        cell_class: type[Cell],
        hidden: int,
        layer_count: int,
        directions: str,
        dropout: float,
        schedule: str | None,
    ) -> None:
        super().__init__()
        self.schedule = schedule or "levels"
        self.directions = ["up", "down"] if directions == "both" else [directions]
        cell_input_size = cell_class.gates * hidden
        self.input_size, self.output_size = len(self.directions) * cell_input_size, hidden
        self.cells: Any = nn.ModuleList(
            nn.ModuleList(cell_class(hidden=hidden) for _ in range(layer_count))
            for _ in self.directions
        )
        self.between: Any = nn.ModuleList(
            nn.ModuleList(Linear(hidden, cell_input_size) for _ in range(layer_count - 1))
            for _ in self.directions
        )
        self.dropout = Dropout(dropout)

    def forward(self, batch: Batch, inputs: Tensor) -> Tensor:
        """Map `inputs`, [nodes, input_size], to [nodes, output_size] for the nodes of `batch`."""
        levels = batch.levels
        schedule = SCHEDULES[self.schedule](levels)
        chunks = inputs.chunk(len(self.directions), dim=1)
        outputs = []
        for direction, chunk, (first_cell, *upper_cells), projections in zip(
            self.directions, chunks, self.cells, self.between, strict=True
        ):
            upward = direction == "up"
            states = chunk.index_select(0, levels.order)
            states = run_tree_pass(first_cell, states, schedule, upward=upward)
            for cell, project in zip(upper_cells, projections, strict=True):
                states = run_tree_pass(cell, project(self.dropout(states)), schedule, upward=upward)
            outputs.append(states)
        return sum(outputs[1:], outputs[0]).index_select(0, levels.inverse_order)
