"""Holding out a dev split from the training sentences."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import xxhash

from graph_ner.errors import GraphNerError
from graph_ner.sentence import Sentence

DEV_FRACTION = 0.1
MIN_DOCUMENTS_TO_SAMPLE = 10
MAX_DOCUMENT_FRACTION = 0.35
"""The maximum fraction of the sentences in a single held-out document, or in the blocks."""
MIN_BLOCK_SIZE = 300
"""In sentences. Entities recur across a block's boundaries, so blocks are few and long."""


def hold_out_dev(
    sentences: Sequence[Sentence], version: int
) -> tuple[list[Sentence], list[Sentence], str]:
    """Split `sentences` into train and dev. The result depends on no seed.

    Args:
        sentences: The training data, in file order.
        version: The run's `preprocessing_version`. Version 1 falls back to single sentences.

    Returns:
        Train, dev, and the unit that was held out: `document`, `contiguous block` or `sentence`.

    Raises:
        GraphNerError: There are too few distinct sentences for two splits.
    """
    target_size = max(1, round(DEV_FRACTION * len(sentences)))
    documents = _group_indices([sentence.document or sentence.tokens for sentence in sentences])
    document_count = len({sentence.document for sentence in sentences} - {None})
    unit, dev_indices = "document", set()
    if document_count >= MIN_DOCUMENTS_TO_SAMPLE:
        dev_indices = _sample_groups(sentences, documents, target_size)
    if 2 * len(dev_indices) < target_size:
        dev_indices = set()
        if version > 1 and document_count > 1:
            dev_indices = _select_documents(sentences, documents, target_size)
        if version > 1 and not dev_indices:
            unit, dev_indices = "contiguous block", _select_blocks(sentences, target_size)
        if not dev_indices:
            duplicates = _group_indices([sentence.tokens for sentence in sentences])
            unit, dev_indices = "sentence", _sample_groups(sentences, duplicates, target_size)
    if not dev_indices:
        raise GraphNerError(
            f"{sentences[0].origin}: too few different sentences to hold out a dev split. "
            "Add more, or give a file with --dev"
        )
    train = [sentence for index, sentence in enumerate(sentences) if index not in dev_indices]
    return train, [sentences[index] for index in sorted(dev_indices)], unit


def _group_indices(keys: Sequence[Hashable]) -> list[list[int]]:
    groups = defaultdict(list)
    for index, key in enumerate(keys):
        groups[key].append(index)
    return list(groups.values())


def _has_entities_in_both_splits(sentences: Sequence[Sentence], dev_indices: set[int]) -> bool:
    """Scoring needs an entity in dev, and training needs one outside it."""
    return len({i in dev_indices for i, sentence in enumerate(sentences) if sentence.entities}) == 2


def _sample_groups(
    sentences: Sequence[Sentence], groups: list[list[int]], target_size: int
) -> set[int]:
    """Select whole groups of indices, in the order of their tokens' hashes."""

    def hash_group(group: list[int]) -> int:
        return xxhash.xxh3_64_intdigest(ascii([sentences[i].tokens for i in group]).encode())

    groups = sorted(groups, key=hash_group)
    labeled = [group for group in groups if any(sentences[index].entities for index in group)]
    # The first labelled group goes to dev, and the last stays in train.
    order = [*labeled[:-1][:1], *(group for group in groups if group not in labeled[-1:])]
    selected: set[int] = set()
    for group in order:
        size = len(selected) + len(group)
        if len(selected) < target_size and size < len(sentences) and size <= 2 * target_size:
            selected.update(group)
    if not selected and len(groups) > 1:
        selected = set(sorted(order, key=len)[0])
    return selected


def _select_documents(
    sentences: Sequence[Sentence], documents: list[list[int]], target_size: int
) -> set[int]:
    """Return the one document nearest to `target_size`, or no indices if none fits."""
    for document in sorted(documents, key=lambda group: abs(len(group) - target_size)):
        has_valid_size = target_size / 2 <= len(document) <= MAX_DOCUMENT_FRACTION * len(sentences)
        if has_valid_size and _has_entities_in_both_splits(sentences, set(document)):
            return set(document)
    return set()


def _select_blocks(sentences: Sequence[Sentence], target_size: int) -> set[int]:
    """Return evenly spaced blocks, shifted back from the end until both splits have entities."""
    block_count = min(10, max(1, target_size // MIN_BLOCK_SIZE))
    block_size, stride = target_size // block_count, len(sentences) // block_count
    for shift in range(0, stride - block_size + 1, block_size):
        ends = [len(sentences) - shift - block * stride for block in range(block_count)]
        selected = {index for end in ends for index in range(end - block_size, end)}
        # Duplicate sentences stay in one split: in train, unless dev would become too small.
        train_tokens = {
            sentence.tokens for index, sentence in enumerate(sentences) if index not in selected
        }
        unique = {index for index in selected if sentences[index].tokens not in train_tokens}
        if 2 * len(unique) < len(selected):
            dev_tokens = {sentences[index].tokens for index in selected}
            unique = {
                index for index, sentence in enumerate(sentences) if sentence.tokens in dev_tokens
            }
        is_small = len(unique) <= max(1, MAX_DOCUMENT_FRACTION * len(sentences))
        if is_small and _has_entities_in_both_splits(sentences, unique):
            return unique
    return set()
