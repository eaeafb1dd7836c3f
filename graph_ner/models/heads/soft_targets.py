"""The span loss for batches with a teacher's probabilities or with unannotated types."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from graph_ner.graphs.batch import Batch
from graph_ner.graphs.vocabulary import Vocabulary
from graph_ner.sentence import TeacherSentence
from graph_ner.spans import ScoredSpan


def compute_soft_loss(
    batch: Batch,
    starts: np.ndarray,
    ends: np.ndarray,
    logits: Tensor,
    *,
    gold: np.ndarray,
    margin: float,
    vocabulary: Vocabulary,
) -> Tensor:
    """Compute the cross-entropy, summed over the spans.

    Args:
        batch: Sentences, of which some are a `TeacherSentence`.
        starts: [spans], as tokens of the batch.
        ends: [spans], exclusive.
        logits: [spans, classes], over a prefix of `Vocabulary.classes`.
        gold: [spans]: the class of each span, for the sentences without probabilities.
        margin: Subtracted from the gold logit of such an entity. Probabilities need none, since
            the teacher was trained with it.
        vocabulary: Provides the classes.
    """
    class_count, sentence_of_span = logits.shape[1], batch.sentence_of_token[starts]
    sentences = [
        s if isinstance(s := e.sentence, TeacherSentence) else None for e in batch.examples
    ]
    probabilities = [sentence.probabilities if sentence else None for sentence in sentences]
    is_soft = np.array([spans is not None for spans in probabilities])[sentence_of_span]
    hard_targets = np.eye(class_count, dtype=np.float32)[np.where(is_soft, 0, gold)]
    hard_targets[:, 0] = 0
    targets = hard_targets + _lookup_targets(
        batch, starts, ends, probabilities, vocabulary, class_count
    )
    targets[:, 0] = 1 - targets.sum(axis=1)
    target_tensor, offsets = batch.to_tensors(targets, margin * hard_targets)
    log_probabilities = (logits - offsets).log_softmax(dim=1)
    type_lists = [sentence.unannotated_types if sentence else () for sentence in sentences]
    if any(type_lists):
        # To the teacher, a span of an unannotated type is no entity.
        classes = vocabulary.classes[:class_count]
        masks = {types: [not {*c} <= {*types} for c in classes] for types in set(type_lists)}
        is_annotated = np.array([masks[types] for types in type_lists])[sentence_of_span]
        merged = log_probabilities.masked_fill(batch.to_tensor(is_annotated), -torch.inf)
        log_probabilities = torch.cat(
            [merged.logsumexp(dim=1, keepdim=True), log_probabilities[:, 1:]], dim=1
        )
    return -(target_tensor * log_probabilities).sum()


def _lookup_targets(
    batch: Batch,
    starts: np.ndarray,
    ends: np.ndarray,
    probabilities: Sequence[Sequence[ScoredSpan] | None],
    vocabulary: Vocabulary,
    class_count: int,
) -> np.ndarray:
    """Return [spans, class_count]: the teacher's probability of each entity class."""
    table = np.zeros((1 + sum(len(s or ()) for s in probabilities), class_count), np.float32)
    entries, row_count = [], 1
    for spans in probabilities:
        rows: dict[tuple[int, int], int] = {}
        for start, end, label, score, _ in spans or ():
            row = rows.setdefault((start, end), row_count + len(rows))
            table[row, vocabulary.get_class_id(label, class_count)] += score
        entries.append([(*extent, row) for extent, row in rows.items()])
        row_count += len(rows)
    table[:, 0] = 0
    return table[batch.lookup_span_values(starts, ends, entries)]
