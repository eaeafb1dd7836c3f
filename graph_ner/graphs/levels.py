"""A batch's nodes renumbered so that each step of a tree pass is one slice."""

from functools import cached_property
from itertools import pairwise

import dgl
import numpy as np
import torch
from torch import Tensor

from graph_ner.graphs.forest import DOWN, build_forest_graph
from graph_ner.graphs.transfer import move_arrays
from graph_ner.trees.nodes import MISSING, NodeColumns


class Levels:
    """Level order: the phrases by depth, in DGL's topological order, and then all leaves.

    Leaves send nothing down and receive nothing up, so as one level they need no recurrent product.

    Args:
        graph: The batch's heterograph.
        nodes: The batch's node table.
        device: The device of the tensor attributes.

    Attributes:
        phrases: The levels of phrases, from the roots down.
        leaves: The level of the leaves.
        order: [nodes]: the batch index of the node at each level-order index.
        inverse_order: [nodes]: the inverse permutation of `order`.
        parent: [nodes]: the parent's level-order index; `phrase_count` for a root.
        side: [nodes]: 0 for a first child or a root, and 1 for any other node.
    """

    def __init__(self, graph: dgl.DGLGraph, nodes: NodeColumns, device: torch.device) -> None:
        by_depth = torch.cat(dgl.topological_nodes_generator(graph[DOWN])).numpy()
        is_leaf = nodes.is_leaf[by_depth]
        order = np.concatenate([by_depth[~is_leaf], by_depth[is_leaf]])
        inverse_order = np.empty(len(order) + 1, dtype=np.int64)
        inverse_order[order], inverse_order[MISSING] = np.arange(len(order)), MISSING
        self._parent = inverse_order[nodes.parent[order]]

        level_sizes = np.bincount(nodes.depth[~nodes.is_leaf])
        bounds = np.cumsum([0, *level_sizes.tolist()])
        self.phrase_count = int(bounds[-1])
        self.phrases = [slice(*pair) for pair in pairwise(bounds.tolist())]
        self.leaves = slice(self.phrase_count, len(order))

        is_child = self._parent != MISSING
        self._root_count = int(np.count_nonzero(~is_child))
        children = np.argsort(self._parent, kind="stable")[self._root_count :]
        child_offsets = np.searchsorted(self._parent[children], np.arange(self.phrase_count + 1))
        self._child_bounds = child_offsets.tolist()

        arrays = (
            order,
            inverse_order[:-1],
            np.where(is_child, self._parent, self.phrase_count),
            (nodes.left[order] != MISSING).astype(np.int64),
            children,
            child_offsets,
            child_offsets[:-1] - np.repeat(child_offsets[bounds[:-1]], level_sizes),
        )
        tensors = move_arrays(arrays, device)
        self.order, self.inverse_order, self.parent, self.side = tensors[:4]
        self._children, self._child_offsets, self._child_offsets_in_level = tensors[4:]

    def get_children(self, phrases: slice) -> tuple[Tensor, Tensor]:
        """Return the children of some phrases, in the format of `embedding_bag`.

        Args:
            phrases: One of the levels in `self.phrases`, or the slice of all phrases.

        Returns:
            The children, [edges], and the offset of each phrase's children in them, [phrases].
        """
        start, end = self._child_bounds[phrases.start], self._child_bounds[phrases.stop]
        offsets = self._child_offsets_in_level if start else self._child_offsets
        return self._children[start:end], offsets[phrases]

    def count_roots(self, level: slice) -> int:
        """Return the number of roots in `level`. They precede its other nodes."""
        root_phrase_count = self.phrases[0].stop if self.phrases else 0
        if level is self.leaves:
            return self._root_count - root_phrase_count
        return 0 if level.start else root_phrase_count

    @cached_property
    def graph(self) -> dgl.DGLGraph:
        """The batch's heterograph in level order."""
        return build_forest_graph(self._parent)
