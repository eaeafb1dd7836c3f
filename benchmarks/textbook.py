"""The baseline: BRNN-CNN as DGL's tutorials would write it.

Built-in message functions, all the work inside `apply`, torch's dropout. It reuses the
package's batches, word encoder, decoder and optimiser, so the ratios understate the speed-up.
"""

from typing import Any

import dgl
import dgl.function as fn
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from graph_ner.config import Config
from graph_ner.graphs.batch import Batch
from graph_ner.graphs.forest import DOWN, UP
from graph_ner.graphs.vocabulary import Vocabulary
from graph_ner.models.embeddings.node_inputs import TAG_SCALE, TOKEN_SLOTS, stack_sibling_indices
from graph_ner.models.embeddings.words import WordEncoder
from graph_ner.models.layers import gather_indices
from graph_ner.models.model import Model
from graph_ner.models.node_classifier import NodeClassifier
from graph_ner.vectors import Vectors

SLOTS = ("own", "head", "left_head", "right_head")


def gather_rows(table: Tensor, rows: np.ndarray) -> Tensor:
    """Return `table[rows]`, with zeros where the index is -1."""
    return functional.embedding(torch.from_numpy(rows + 1), functional.pad(table, (0, 0, 1, 0)))


class TextbookBrnn(NodeClassifier):
    """The equations of `brnn-cnn`, with materialised inputs and one product per frontier."""

    def __init__(self, *, config: Config, vocabulary: Vocabulary, vectors: Vectors | None) -> None:
        Model.__init__(self, config=config, vocabulary=vocabulary, vectors=vectors)
        self.words = WordEncoder(**self.get_word_encoder_arguments(), vectors=vectors)
        self.one_hot = TAG_SCALE * torch.eye(len(vocabulary.symbol_ids) + 1)
        input_size = 5 * self.words.size + 3 * len(self.one_hot)
        sizes = [input_size] + [config.hidden] * (config.layers - 1)
        self.stacks: Any = nn.ModuleList(
            nn.ModuleList(nn.Linear(size + config.hidden, config.hidden) for size in sizes)
            for _ in (UP, DOWN)
        )
        self.output = nn.Linear(3 * config.hidden, len(vocabulary.labels))
        self.dropout = nn.Dropout(config.dropout)

    def compute_logits(self, batch: Batch) -> Tensor:
        words, word_of_token = batch.words
        tokens = self.words(words).index_select(0, torch.from_numpy(word_of_token))
        nodes, siblings = batch.nodes, stack_sibling_indices(batch.nodes)
        means = dgl.ops.segment_reduce(torch.from_numpy(batch.lengths), tokens, "mean")
        features = [
            gather_rows(tokens, np.stack([TOKEN_SLOTS[slot](nodes) for slot in SLOTS], 1)).flatten(
                1
            ),
            dgl.broadcast_nodes(batch.graph, means),
            gather_rows(self.one_hot, gather_indices(batch.symbols, siblings)).flatten(1),
        ]
        inputs = self.dropout(torch.cat(features, dim=1))
        outputs = []
        for kind, (first_layer, *upper_layers) in zip((UP, DOWN), self.stacks, strict=True):
            states = run_pass(batch.graph[kind], first_layer, inputs)
            for layer in upper_layers:
                states = run_pass(batch.graph[kind], layer, self.dropout(states))
            outputs.append(states)
        return self.output(gather_rows(self.dropout(outputs[0] + outputs[1]), siblings).flatten(1))


def run_pass(graph: dgl.DGLGraph, layer: nn.Linear, inputs: Tensor) -> Tensor:
    """Return [nodes, hidden]: one topological pass of `layer` over `inputs` on `graph`."""

    def apply(nodes: Any) -> dict[str, Tensor]:
        return {"h": layer(torch.cat([nodes.data["x"], nodes.data["sum"]], dim=1)).relu()}

    graph = graph.local_var()
    graph.ndata["x"] = inputs
    graph.ndata["h"] = inputs.new_zeros(len(inputs), layer.out_features)
    dgl.prop_nodes_topo(graph, fn.copy_u("h", "m"), fn.sum("m", "sum"), apply_node_func=apply)
    return graph.ndata["h"]
