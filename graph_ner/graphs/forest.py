"""Trees as a DGL heterograph."""

import dgl
import numpy as np
import torch

from graph_ner.trees.nodes import MISSING

NODE = "node"
UP, DOWN = "child_to_parent", "parent_to_child"


def build_forest_graph(parent: np.ndarray, tree_sizes: np.ndarray | None = None) -> dgl.DGLGraph:
    """Build a graph with an `UP` and a `DOWN` edge between each node and its parent.

    Args:
        parent: [nodes]: the parent's index, or `MISSING` for a root.
        tree_sizes: [sentences]: the node count of each tree. With it, the result equals
            `dgl.batch` of one graph per tree, and is much faster to build.
    """
    child = np.flatnonzero(parent != MISSING)
    children, parents = torch.from_numpy(child), torch.from_numpy(parent[child])
    graph = dgl.heterograph(
        {(NODE, UP, NODE): (children, parents), (NODE, DOWN, NODE): (parents, children)},
        num_nodes_dict={NODE: len(parent)},
    )
    if tree_sizes is not None:
        sizes = torch.from_numpy(tree_sizes)
        graph.set_batch_num_nodes(sizes)
        graph.set_batch_num_edges(dict.fromkeys(graph.canonical_etypes, sizes - 1))
    return graph
