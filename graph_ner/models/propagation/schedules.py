"""Schedules: the order in which a pass visits the nodes, and the message-passing back end.

Both use the node order of `Levels`, and neither writes to a DGL frame, which would copy
every node's state at every step.
"""

import warnings
from collections.abc import Callable
from typing import Any

import dgl
import dgl.function as fn
import torch
from torch import Tensor
from torch.nn import functional

from graph_ner.graphs.forest import DOWN, UP
from graph_ner.graphs.levels import Levels
from graph_ner.models.products import add_product

MessageFunction = Callable[[Tensor, Tensor], Tensor]
"""Maps the senders and the receivers of some edges to their messages, [edges, width]."""
UpdateFunction = Callable[[Tensor, Tensor], None]
"""Updates some nodes from their summed messages, [nodes, width]."""


def sum_children(levels: Levels, states: Tensor, phrases: slice) -> Tensor:
    """Return [phrases, width]: the sum of `states` over the children of each of `phrases`."""
    children, offsets = levels.get_children(phrases)
    return functional.embedding_bag(children, states, offsets, mode="sum")


def sweep_levels(
    levels: Levels,
    states: Tensor,
    weight: Tensor,
    upward: bool,
    activate: Callable[[Tensor, slice], Any],
) -> None:
    """Add (Σ senders' states) @ weight to each level in place, then apply its activation.

    Args:
        levels: The level order.
        states: [nodes, hidden], in level order.
        weight: [hidden, hidden], from `cast_weight`.
        upward: Whether the senders are the children.
        activate: Modifies the rows of a level in place. It also receives the level.
    """
    if upward:
        activate(states[levels.leaves], levels.leaves)
        for level in reversed(levels.phrases):
            activate(add_product(states[level], sum_children(levels, states, level), weight), level)
        return
    # Siblings share their parent's product. The last row, of zeros, is what a root receives.
    sent = states.new_zeros(levels.phrase_count + 1, states.shape[1])
    for level in (*levels.phrases, levels.leaves):
        rows = states[level]
        activate(rows.add_(sent.index_select(0, levels.parent[level])), level)
        if level is not levels.leaves:
            add_product(sent[level], rows, weight)


class LevelSchedule:
    """Visits one slice of `levels` per step, with torch operations only, on any device."""

    def __init__(self, levels: Levels) -> None:
        self.levels = levels

    def sweep_relu(self, states: Tensor, weight: Tensor, upward: bool) -> None:
        """Run `sweep_levels` on `states` with ReLU as the activation, without gradients."""
        sweep_levels(self.levels, states, weight, upward, lambda rows, _: rows.relu_())

    def propagate(
        self, message: MessageFunction, update: UpdateFunction, upward: bool, zero_message: Tensor
    ) -> None:
        """Run the pass of any cell.

        Args:
            message: Called for the incoming edges of each step.
            update: Called for the nodes of each step.
            upward: Whether the senders are the children.
            zero_message: [1, width]: what a node without senders receives.
        """
        levels = self.levels
        node_indices = torch.arange(levels.leaves.stop, device=zero_message.device)
        steps = [*levels.phrases, levels.leaves]
        for level in reversed(steps) if upward else steps:
            nodes = node_indices[level]
            if not upward:
                root_count = levels.count_roots(level)
                senders, receivers = levels.parent[level][root_count:], nodes[root_count:]
                rows = node_indices[root_count : len(nodes)]
            elif level is levels.leaves:
                senders = receivers = rows = nodes[:0]
            else:
                senders = levels.get_children(level)[0]
                receivers = levels.parent[senders]
                rows = receivers - level.start
            received = zero_message.expand(len(nodes), -1)
            if len(senders):
                received = received.index_add(0, rows, message(senders, receivers))
            update(nodes, received)


class TopoSchedule(LevelSchedule):
    """Message passing through `dgl.prop_nodes_topo`, on one edge type of the heterograph."""

    def _get_graph(self, upward: bool) -> dgl.DGLGraph:
        return self.levels.graph[UP if upward else DOWN].local_var()

    def sweep_relu(self, states: Tensor, weight: Tensor, upward: bool) -> None:
        graph = self._get_graph(upward)
        graph.ndata["state"] = states
        frontier_index = 0

        def apply_nodes(nodes: Any) -> dict[str, Tensor]:
            nonlocal frontier_index
            rows = nodes.data["state"]
            if frontier_index:  # the first frontier has no senders
                add_product(rows, nodes.data["received"], weight)
            frontier_index += 1
            states.index_copy_(0, nodes.nodes(), rows.relu_())
            return {}

        message, reduce = fn.copy_u("state", "message"), fn.sum("message", "received")
        dgl.prop_nodes_topo(graph, message, reduce, apply_node_func=apply_nodes)

    def propagate(
        self, message: MessageFunction, update: UpdateFunction, upward: bool, zero_message: Tensor
    ) -> None:
        graph = self._get_graph(upward)
        graph.edata["sender"], graph.edata["receiver"] = graph.edges()

        def send_messages(edges: Any) -> dict[str, Tensor]:
            if not len(edges):
                return {"message": zero_message[:0]}
            return {"message": message(edges.data["sender"], edges.data["receiver"])}

        def apply_nodes(nodes: Any) -> dict[str, Tensor]:
            update(nodes.nodes(), nodes.data["received"])
            return {}

        with warnings.catch_warnings():  # DGL warns of the first frontier, which has no senders
            warnings.filterwarnings("ignore", ".* does not contain valid edges")
            dgl.prop_nodes_topo(
                graph, send_messages, fn.sum("message", "received"), apply_node_func=apply_nodes
            )


SCHEDULES = {"topo": TopoSchedule, "levels": LevelSchedule}
