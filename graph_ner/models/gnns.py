"""Synchronous GNNs from `dgl.nn`. In the equations, j runs over the nodes that send to node i."""

import math
from abc import abstractmethod

import dgl
import numpy as np
import torch
from dgl import nn as dgl_nn
from torch import Tensor, nn

from graph_ner.config import Config
from graph_ner.graphs import edges
from graph_ner.graphs.batch import Batch
from graph_ner.graphs.forest import DOWN, UP
from graph_ner.models.encoders import Encoder
from graph_ner.models.layers import Dropout

TREE_EDGE_KINDS = {"both": [UP, DOWN], "up": [UP], "down": [DOWN]}


class GraphEncoder(Encoder):
    """H ← H + layer(dropout(LayerNorm(H))), for each layer; without `residual`, no first term.

    All nodes update simultaneously, so n layers have a receptive field of n edges.

    Args:
        config: The options of the run.

    Attributes:
        self_loops: Whether the layers need an edge from each node to itself.
        edge_kinds: The keys of `edges.EDGE_BUILDERS` that the graph includes.
    """

    used_options = frozenset({"directions", "residual", "sibling_edges", "next_word_edges"})
    self_loops = False

    def __init__(self, *, config: Config) -> None:
        super().__init__(config=config)
        self.residual = config.residual
        self.edge_kinds = [
            *TREE_EDGE_KINDS[config.directions],
            *([edges.RIGHT_SIBLING, edges.LEFT_SIBLING] if config.sibling_edges else []),
            *([edges.NEXT_WORD, edges.PREVIOUS_WORD] if config.next_word_edges else []),
            *([edges.SELF_LOOP] if self.self_loops else []),
        ]
        self.layers = nn.ModuleList(self.make_layers(config.hidden, config.layers))
        self.norms = nn.ModuleList(nn.LayerNorm(config.hidden) for _ in self.layers)
        self.dropout = Dropout(config.dropout)

    @abstractmethod
    def make_layers(self, hidden: int, count: int) -> list[nn.Module]:
        """Return `count` layers from [nodes, hidden] to [nodes, hidden], with activations."""

    def convolve(self, layer: nn.Module, graph: dgl.DGLGraph, states: Tensor) -> Tensor:
        """Apply `layer` to `states`, [nodes, hidden], on the result `graph` of `build_graph`."""
        return layer(graph, states)

    def build_graph(self, batch: Batch) -> dgl.DGLGraph:
        """Return a homogeneous graph of `batch`, with edges sorted by `edata["kind"]`.

        That feature is an index into `edge_kinds`. A final dummy node has a loop of each kind:
        without edges some layers fail, and others omit a weight from the backward pass, which
        data-parallel training does not allow.
        """
        dummy_node = len(batch.nodes)
        blocks = [
            np.append(edges.build_edges(batch, kind), [[dummy_node], [dummy_node]], axis=1)
            for kind in self.edge_kinds
        ]
        kinds = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        senders, receivers, kind_indices = batch.to_tensors(*np.concatenate(blocks, axis=1), kinds)
        graph = dgl.graph((senders, receivers), num_nodes=dummy_node + 1)
        graph.edata["kind"] = kind_indices
        return graph

    def forward(self, batch: Batch, inputs: Tensor) -> Tensor:
        graph = self.build_graph(batch)
        states = nn.functional.pad(inputs.relu(), (0, 0, 0, 1))
        for layer, norm in zip(self.layers, self.norms, strict=True):
            outputs = self.convolve(layer, graph, self.dropout(norm(states)))
            states = states + outputs if self.residual else outputs
        return states[:-1]


class Gcn(GraphEncoder):
    """h_i = ReLU(Σ h_j W / sqrt(degree_i * degree_j) + b)        (Kipf and Welling 2017)"""

    self_loops = True

    def make_layers(self, hidden: int, count: int) -> list[nn.Module]:
        return [dgl_nn.GraphConv(hidden, hidden, activation=torch.relu) for _ in range(count)]


class Gat(GraphEncoder):
    """GATv2 (Brody et al. 2022), with concatenated heads:

    h_i = ReLU(Σ softmax_j(a · LeakyReLU(h_i W_r + h_j W_s)) h_j W_s)
    """

    self_loops = True
    HEAD_COUNT = 4

    def make_layers(self, hidden: int, count: int) -> list[nn.Module]:
        width = math.ceil(hidden / self.HEAD_COUNT)
        return [
            dgl_nn.GATv2Conv(hidden, width, self.HEAD_COUNT, activation=torch.relu)
            for _ in range(count)
        ]

    def convolve(self, layer: nn.Module, graph: dgl.DGLGraph, states: Tensor) -> Tensor:
        return layer(graph, states).flatten(1)[:, : self.output_size]


class Sage(GraphEncoder):
    """h_i = ReLU(h_i W_self + mean(h_j) W + b)        (Hamilton et al. 2017)"""

    def make_layers(self, hidden: int, count: int) -> list[nn.Module]:
        return [
            dgl_nn.SAGEConv(hidden, hidden, "mean", activation=torch.relu) for _ in range(count)
        ]


class Gin(GraphEncoder):
    """h_i = ReLU(MLP((1 + ε) h_i + Σ h_j)), with ε learned        (Xu et al. 2019)"""

    def make_layers(self, hidden: int, count: int) -> list[nn.Module]:
        def create_mlp() -> nn.Module:
            return nn.Sequential(nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, hidden))

        return [
            dgl_nn.GINConv(create_mlp(), learn_eps=True, activation=torch.relu)
            for _ in range(count)
        ]


class Rgcn(GraphEncoder):
    """h_i = ReLU(h_i W_self + Σ_kind mean(h_j) W_kind + b)        (Schlichtkrull et al. 2018)"""

    def make_layers(self, hidden: int, count: int) -> list[nn.Module]:
        return [
            dgl_nn.RelGraphConv(hidden, hidden, len(self.edge_kinds), activation=torch.relu)
            for _ in range(count)
        ]

    def convolve(self, layer: nn.Module, graph: dgl.DGLGraph, states: Tensor) -> Tensor:
        kinds = graph.edata["kind"]
        group_indices = graph.edges()[1] * len(self.edge_kinds) + kinds
        norms = 1 / group_indices.bincount()[group_indices, None].to(states.dtype)
        # Without `presorted`, DGL copies the weight matrix for each edge.
        return layer(graph, states, kinds, norms, presorted=True)


class Ggnn(GraphEncoder):
    """h_i = GRU(Σ (h_j W_kind + b_kind), h_i)        (Li et al. 2016)

    Its rounds share their weights and form one layer: the GRU carries the state between them.
    """

    def make_layers(self, hidden: int, count: int) -> list[nn.Module]:
        return [dgl_nn.GatedGraphConv(hidden, hidden, n_steps=count, n_etypes=len(self.edge_kinds))]

    def convolve(self, layer: nn.Module, graph: dgl.DGLGraph, states: Tensor) -> Tensor:
        return layer(graph, states, graph.edata["kind"])
