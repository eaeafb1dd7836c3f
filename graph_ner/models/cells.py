"""Cells: the computation at one node of a tree pass, independent of direction and schedule."""

from abc import abstractmethod
from typing import Any, TypeAlias

from torch import Tensor

from graph_ner.models.component import Component
from graph_ner.models.products import Linear

States: TypeAlias = tuple[Tensor, ...]


class Cell(Component):
    """Messages from a node's senders are summed, and the node updates its states from the sum.

    The senders are the children in the upward pass, and the parent in the downward pass. A node
    without senders receives zeros.

    Args:
        hidden: The width of a state.

    Attributes:
        states: The number of states of a node, each [nodes, hidden]. The first is the output.
        gates: A node's input is projected, with a bias, to [nodes, gates * hidden].
    """

    receives_config = False
    states = 1
    gates = 1

    def __init__(self, *, hidden: int) -> None:
        super().__init__()
        self.hidden = hidden

    def message(self, sender: States, receiver_input: Tensor, side: Tensor) -> States:
        """Compute the messages of some edges. By default they are the sender's states.

        Args:
            sender: The sender's states, each [edges, hidden].
            receiver_input: [edges, gates * hidden].
            side: [edges]: 0 where the edge's child is a first child, else 1.

        Returns:
            Any number of tensors, each [edges, any width].
        """
        return sender

    @abstractmethod
    def update(self, node_input: Tensor, received: States) -> States:
        """Compute the states of some nodes.

        Args:
            node_input: [nodes, gates * hidden].
            received: Each result of `message`, summed over the node's senders.

        Returns:
            `states` tensors, each [nodes, hidden].
        """

    def get_fused_relu_weight(self) -> Tensor | None:
        """Return W, [hidden, hidden], if the cell is exactly ReLU(input + (Σ H_sender) Wᵀ).

        Such a cell runs in a fused pass that calls neither `message` nor `update`.
        """
        return None


class ReluCell(Cell):
    """H = ReLU(input + (Σ H_sender) W)        (Li et al. 2017)"""

    def __init__(self, *, hidden: int) -> None:
        super().__init__(hidden=hidden)
        self.recurrent = Linear(hidden, hidden, bias=False)

    def __init_subclass__(cls, **kwargs: Any) -> None:
        """A subclass may change the equation, so it does not inherit the fused pass."""
        super().__init_subclass__(**kwargs)
        if "get_fused_relu_weight" not in vars(cls):
            cls.get_fused_relu_weight = Cell.get_fused_relu_weight  # type: ignore[method-assign]

    def update(self, node_input: Tensor, received: States) -> States:
        return ((node_input + self.recurrent(received[0])).relu(),)

    def get_fused_relu_weight(self) -> Tensor | None:
        return self.recurrent.weight
