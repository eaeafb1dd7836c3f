"""Decodes a model's proposals into a consistent set of entities."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from graph_ner.scoring.selection import find_crossing, select_spans
from graph_ner.sentence import Sentence
from graph_ner.spans import ScoredSpan, find_inner_extents, select_flat_spans, sort_spans

DecodingMode = Literal["flat", "nested", "per-type"]

# Up to this count, and up to these fractions, inner entities are treated as annotation errors.
MAX_ANNOTATION_ERRORS = 2
NESTED_FRACTION = 0.02
INNER_TYPE_FRACTION = 0.1


class Decoding(NamedTuple):
    """The constraints on the entities of a sentence. Entities never cross.

    Attributes:
        mode: Which entities may lie inside another: none (`flat`), all (`nested`), or those of
            `inner_types` (`per-type`).
        inner_types: See `mode`.
        has_type_sets: Whether proposals with the same extent and node are the types of one span.
            If false they are alternatives, and one is kept.
    """

    mode: DecodingMode
    inner_types: frozenset[str] = frozenset()
    has_type_sets: bool = False

    def allows_inner(self, label: str) -> bool:
        """Return whether an entity of type `label` may lie inside another entity."""
        return self.mode == "nested" or (self.mode == "per-type" and label in self.inner_types)


def infer_decoding_mode(sentences: Sequence[Sentence]) -> DecodingMode:
    """Return the decoding mode that suits the entities of the training `sentences`."""
    extents = [{span[:2]: span for span in sentence.entities}.values() for sentence in sentences]
    extent_count = sum(map(len, extents))
    inner_count = extent_count - sum(len(select_flat_spans(spans)) for spans in extents)
    if inner_count > max(MAX_ANNOTATION_ERRORS, NESTED_FRACTION * extent_count):
        return "nested"
    return "per-type" if find_inner_types(sentences) else "flat"


def find_inner_types(sentences: Sequence[Sentence]) -> list[str]:
    """Return the sorted types whose entities in `sentences` often lie inside a longer entity."""
    counts: Counter[str] = Counter()
    inner_counts: Counter[str] = Counter()
    for sentence in sentences:
        counts.update(entity.label for entity in sentence.entities)
        if inner := find_inner_extents(sentence.entities):
            inner_counts.update(entity.label for entity in sentence.entities if entity[:2] in inner)
    return sorted(
        label
        for label, count in inner_counts.items()
        if count > max(MAX_ANNOTATION_ERRORS, INNER_TYPE_FRACTION * counts[label])
    )


def decode_proposals(
    proposals: Sequence[ScoredSpan],
    decoding: Decoding | DecodingMode,
    *,
    threshold: float | None = None,
) -> list[ScoredSpan]:
    """Resolve the conflicts between proposals.

    Without a threshold, `flat` and `per-type` decode nodes as the paper does: from the root down,
    the first entity wins. Otherwise the result has the greatest sum of scores above the threshold.

    Args:
        proposals: The proposals of one sentence.
        decoding: The constraints, or only their mode.
        threshold: The score from which spans were proposed, if the model has one.

    Returns:
        The entities in reading order. The types of one span are in descending order of score.
    """
    if len(proposals) < 2:
        return list(proposals)
    if isinstance(decoding, str):
        decoding = Decoding(decoding)
    groups = _group_types(proposals) if decoding.has_type_sets else {}
    entities = _resolve_conflicts(list(groups) or proposals, groups, decoding, threshold)
    if groups:
        entities = [span for best in entities for span in groups[best]]
    if decoding.mode == "per-type" and (inner := find_inner_extents(entities)):
        entities = [
            span for span in entities if span[:2] not in inner or decoding.allows_inner(span.label)
        ]
    return entities


def _group_types(proposals: Sequence[ScoredSpan]) -> dict[ScoredSpan, list[ScoredSpan]]:
    """Return the proposals of each candidate span, keyed by the one with the highest score."""
    groups = defaultdict(list)
    for span in sorted(proposals, key=lambda span: -span.score):
        groups[span.start, span.end, span.node].append(span)
    return {group[0]: group for group in groups.values()}


def _resolve_conflicts(
    proposals: Sequence[ScoredSpan],
    groups: Mapping[ScoredSpan, list[ScoredSpan]],
    decoding: Decoding,
    threshold: float | None,
) -> list[ScoredSpan]:
    """Select at most one proposal for each extent. A key of `groups` represents its group."""
    mode = decoding.mode
    if mode != "nested" and threshold is None and all(span.node is not None for span in proposals):
        top_down = sorted(proposals, key=lambda span: span.node or 0)
        if mode == "flat":
            return select_flat_spans(top_down)
        return sort_spans({span[:2]: span for span in reversed(top_down)}.values())
    by_score = sorted(proposals, key=lambda span: span.score)
    spans = sort_spans({span[:2]: span for span in by_score}.values())
    if all(left.end <= right.start for left, right in pairwise(spans)):
        return spans
    baseline = threshold or 0

    def get_gain(span: ScoredSpan) -> float:
        return (
            sum(member.score - baseline for member in groups[span])
            if groups
            else span.score - baseline
        )

    def get_inner_gain(span: ScoredSpan) -> float:
        group = groups.get(span, [span])
        return sum(
            member.score - baseline for member in group if decoding.allows_inner(member.label)
        )

    if mode != "nested":
        return select_spans(spans, get_gain, get_inner_gain if mode == "per-type" else None)
    # The search is quadratic in the depth of nesting, and only spans that cross need it.
    if not (crossing := find_crossing(spans)):
        return spans
    selected = select_spans([span for span in spans if span in crossing], get_gain, get_gain)
    dropped = crossing.difference(selected)
    return [span for span in spans if span not in dropped]
