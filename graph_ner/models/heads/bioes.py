"""BIOES tag ids: 0 is O, and each type has four consecutive ids for B, I, E and S."""

from collections.abc import Iterable, Mapping

import numpy as np

from graph_ner.graphs.batch import Batch
from graph_ner.spans import Span, select_flat_spans

ROLE_COUNT = 4
BEGIN, INSIDE, END, SINGLE = range(1, ROLE_COUNT + 1)


def count_tags(type_count: int) -> int:
    """Return the number of tags, including O, for `type_count` entity types."""
    return 1 + ROLE_COUNT * type_count


def get_type_ids(tags: np.ndarray) -> np.ndarray:
    """Return the type of each of `tags`, counted from 1; 0 for O."""
    return (tags + ROLE_COUNT - 1) // ROLE_COUNT


def _has_role(tags: np.ndarray, *roles: int) -> np.ndarray:
    return (tags > 0) & np.isin((tags - 1) % ROLE_COUNT + 1, roles)


def build_transition_mask(type_count: int) -> np.ndarray:
    """Return [tags, tags]: whether the column's tag may follow the row's."""
    tags = np.arange(count_tags(type_count))
    is_open, is_continuation = _has_role(tags, BEGIN, INSIDE), _has_role(tags, INSIDE, END)
    is_same_type = get_type_ids(tags)[:, None] == get_type_ids(tags)
    return np.where(is_open[:, None], is_continuation & is_same_type, ~is_continuation)


def encode_spans(
    batch: Batch, spans: Iterable[Iterable[Span]], type_ids: Mapping[str, int]
) -> np.ndarray:
    """Return the tags of the outermost spans, [tokens].

    Args:
        batch: Provides the token offsets.
        spans: The spans of each sentence, in its token indices.
        type_ids: The id of each label, from 1. Spans with other labels are skipped.
    """
    tags = np.zeros(batch.token_count, dtype=np.int64)
    for offset, sentence_spans in zip(batch.token_offsets.tolist(), spans, strict=False):
        for start, end, label in select_flat_spans(
            span for span in sentence_spans if span.label in type_ids
        ):
            base = ROLE_COUNT * (type_ids[label] - 1)
            span_tags = tags[offset + start : offset + end]
            span_tags[:] = base + (INSIDE if len(span_tags) > 1 else SINGLE)
            if len(span_tags) > 1:
                span_tags[0], span_tags[-1] = base + BEGIN, base + END
    return tags


def decode_spans(tags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the starts and ends of the spans in `tags`, a well-formed sequence of [tokens]."""
    starts = np.flatnonzero(_has_role(tags, BEGIN, SINGLE))
    return starts, np.flatnonzero(_has_role(tags, END, SINGLE)) + 1
