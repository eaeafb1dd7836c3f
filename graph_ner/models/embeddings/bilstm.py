"""The contextual layer of the parser, the taggers and the span models."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from graph_ner.graphs.batch import Batch
from graph_ner.models.layers import Dropout


class BiLstm(nn.Module):
    """Stacked bidirectional LSTMs over concatenated sentences.

    Each direction reads a padded copy, since packed sequences bypass the CPU's fused kernel.

    Args:
        input_size: The width of an input token.
        hidden: The width of a state, per direction.
        layer_count: The number of layers.
        dropout: The rate on each layer's output.
    """

    def __init__(self, *, input_size: int, hidden: int, layer_count: int, dropout: float) -> None:
        super().__init__()
        sizes = [input_size] + [2 * hidden] * (layer_count - 1)
        self.rightward = nn.ModuleList(nn.LSTM(size, hidden) for size in sizes)
        self.leftward = nn.ModuleList(nn.LSTM(size, hidden) for size in sizes)
        self.dropout = Dropout(dropout)

    def forward(self, batch: Batch, tokens: Tensor) -> Tensor:
        """Map the `tokens` of `batch`, [tokens, input_size], to [tokens, 2 * hidden]."""
        for layer in zip(self.rightward, self.leftward, strict=True):
            outputs = []
            for lstm, layout in zip(layer, batch.padded_layouts, strict=True):
                padded, _ = lstm(functional.embedding(layout.token_of_cell, tokens))
                outputs.append(padded.flatten(0, 1).index_select(0, layout.cell_of_token))
            tokens = self.dropout(torch.cat(outputs, dim=1))
        return tokens
