"""From the probabilities of output classes to proposed types.

A span has one class: no entity, one type, or a set of types that share a span in the training data.
"""

import numpy as np

from graph_ner.graphs.vocabulary import Vocabulary


def build_membership(vocabulary: Vocabulary) -> np.ndarray:
    """Return [classes, labels]: 1 where the class contains the label, else 0."""
    membership = np.eye(len(vocabulary.classes), len(vocabulary.labels), dtype=np.float32)
    for row, types in zip(membership, vocabulary.classes, strict=True):
        row[[vocabulary.type_ids[label] for label in types]] = 1
    return membership


def sum_by_label(probabilities: np.ndarray, membership: np.ndarray) -> np.ndarray:
    """Compute the probability of each label: the sum over the classes that contain it.

    Args:
        probabilities: [spans, classes], or [spans, labels] for a model without type sets.
        membership: [classes, labels]

    Returns:
        A new array, [spans, labels].
    """
    if probabilities.shape[1] <= membership.shape[1]:
        return probabilities.copy()
    return np.minimum(probabilities @ membership, 1)


def propose_types(
    probabilities: np.ndarray, membership: np.ndarray, threshold: float | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Propose the types of each span's likeliest entity class that pass the threshold.

    Args:
        probabilities: [spans, classes], or [spans, labels] for a model without type sets.
        membership: [classes, labels]
        threshold: The probability that a type must exceed. If None, that of no entity.

    Returns:
        The span index, the label index and the probability of each proposal, each [proposals].
    """
    spans = np.flatnonzero(probabilities[:, 0] < 1 - (threshold or 0.5))
    if not len(spans):
        return spans, spans, probabilities[spans, 0]
    by_class = probabilities[spans]
    by_label = sum_by_label(by_class, membership)
    if threshold is not None:
        by_label[:, 0] = threshold
    is_member = membership[by_class[:, 1:].argmax(axis=1) + 1] > 0
    rows, labels = np.nonzero(is_member & (by_label > by_label[:, :1]))
    return spans[rows], labels, by_label[rows, labels]
