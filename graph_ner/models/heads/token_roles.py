"""An auxiliary loss of the span models, which gives every token a direct gradient."""

from collections.abc import Mapping

import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from graph_ner.graphs.batch import Batch
from graph_ner.models.products import Linear
from graph_ner.sentence import TeacherSentence

LOSS_WEIGHT = 0.3
FIRST, LAST, INSIDE = range(3)


class TokenRoles(nn.Module):
    """Predicts for each type whether a token starts, ends or lies in an entity. Training only.

    Args:
        type_ids: The id of each entity type, from 1.
        token_size: The width of a token vector.
    """

    def __init__(self, *, type_ids: Mapping[str, int], token_size: int) -> None:
        super().__init__()
        self.type_ids = type_ids
        self.output = Linear(token_size, 3 * len(self.type_ids))

    def forward(self, batch: Batch, tokens: Tensor) -> Tensor:
        """Return the weighted loss, summed over `batch`, from `tokens`, [tokens, token_size]."""
        gold = np.zeros((batch.token_count, 3, len(self.type_ids)), dtype=np.float32)
        weights = np.ones_like(gold)
        for offset, example in zip(batch.token_offsets.tolist(), batch.examples, strict=False):
            if isinstance(example.sentence, TeacherSentence):
                for label in example.sentence.unannotated_types:
                    weights[offset : offset + len(example), :, self.type_ids[label] - 1] = 0
            for start, end, label in example.sentence.entities:
                if type_id := self.type_ids.get(label):
                    roles = gold[offset + start : offset + end, :, type_id - 1]
                    roles[0, FIRST] = roles[-1, LAST] = roles[:, INSIDE] = 1
        logits = self.output(tokens) - 4  # most roles are absent
        targets, weight = (t.flatten(1).to(logits) for t in batch.to_tensors(gold, weights))
        return LOSS_WEIGHT * functional.binary_cross_entropy_with_logits(
            logits, targets, weight, reduction="sum"
        )
