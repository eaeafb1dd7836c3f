"""Attributes each error to the tree, the classifier or the decoder."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from graph_ner.prediction import Prediction
from graph_ner.sentence import Sentence
from graph_ner.spans import Span

CORRECT = "correct"
NO_NODE = "no node"
WRONG_TYPE = "wrong type"
LOST_IN_DECODING = "lost in decoding"
WRONG_BOUNDARY = "wrong boundary"
MISSED = "missed"
SPURIOUS = "spurious"

# In order of precedence: an error gets the first cause that applies.
CAUSES = {
    NO_NODE: "the tree has no node for the gold span, so the model could not choose it",
    WRONG_TYPE: "the correct span with a different type",
    LOST_IN_DECODING: "the model proposed the gold entity, and decoding selected a conflicting one",
    WRONG_BOUNDARY: "a gold and a predicted entity overlap and share their type or a boundary",
    MISSED: "a gold entity that the model did not propose",
    SPURIOUS: "a predicted entity that corresponds to no gold entity",
}


class EntityOutcome(NamedTuple):
    """An entity that is gold, predicted or both. `outcome` is `CORRECT` or one of `CAUSES`."""

    start: int
    end: int
    label: str
    outcome: str
    is_gold: bool
    score: float | None = None
    """The model's probability, if it predicted the entity."""
    node: int | None = None
    is_unaligned: bool = False
    """The gold entity ends inside a token; `start` and `end` are of the tokens that it touches."""

    @property
    def is_predicted(self) -> bool:
        return self.score is not None


def classify_errors(prediction: Prediction) -> list[EntityOutcome]:
    """Return the outcome of each gold and predicted entity of `prediction`, in reading order.

    A correctly predicted entity appears once.
    """
    unmatched = Counter(prediction.sentence.entities)
    outcomes, false_positives = [], []
    for entity in prediction.entities:
        if unmatched[entity.span] > 0:
            unmatched[entity.span] -= 1
            outcomes.append(EntityOutcome(*entity.span, CORRECT, True, entity.score, entity.node))
        else:
            false_positives.append(entity)
    false_negatives = list(unmatched.elements())
    unaligned = _snap_unaligned_to_tokens(prediction.sentence)

    mistyped_extents = {span[:2] for span in false_negatives} & {
        span[:2] for span in false_positives
    }
    matches_false_positive = _create_boundary_matcher(
        span.span for span in false_positives if span[:2] not in mistyped_extents
    )
    matches_false_negative = _create_boundary_matcher(
        [span for span in false_negatives if span[:2] not in mistyped_extents] + unaligned
    )
    proposed = {span.span for span in prediction.proposals}
    nodes = prediction.nodes
    extents = set() if nodes is None else nodes.get_extents()

    for span in false_negatives:
        if (
            nodes is not None
            and span[:2] not in extents
            and span[:2] not in prediction.extra_candidates
        ):
            cause = NO_NODE
        elif span[:2] in mistyped_extents:
            cause = WRONG_TYPE
        elif span in proposed:
            cause = LOST_IN_DECODING
        else:
            cause = WRONG_BOUNDARY if matches_false_positive(span) else MISSED
        outcomes.append(EntityOutcome(*span, cause, True))
    for span in unaligned:
        cause = (
            NO_NODE
            if nodes is not None
            else WRONG_BOUNDARY
            if matches_false_positive(span)
            else MISSED
        )
        outcomes.append(EntityOutcome(*span, cause, True, is_unaligned=True))
    for entity in false_positives:
        cause = WRONG_BOUNDARY if matches_false_negative(entity.span) else SPURIOUS
        cause = WRONG_TYPE if entity[:2] in mistyped_extents else cause
        outcomes.append(EntityOutcome(*entity.span, cause, False, entity.score, entity.node))
    return sorted(outcomes, key=lambda entity: (entity.start, -entity.end))


def count_causes(predictions: Iterable[Prediction]) -> dict[str, dict[str, int]]:
    """Count the errors that `score_predictions` finds in `predictions`, by cause.

    Returns:
        A count for each cause, under "false_negatives" and "false_positives". `NO_NODE` is absent
        for a model without nodes.
    """
    false_negatives = dict.fromkeys(
        (NO_NODE, WRONG_TYPE, LOST_IN_DECODING, WRONG_BOUNDARY, MISSED), 0
    )
    false_positives = dict.fromkeys((WRONG_TYPE, WRONG_BOUNDARY, SPURIOUS), 0)
    has_nodes = False
    for prediction in predictions:
        has_nodes |= prediction.nodes is not None
        for entity in classify_errors(prediction):
            if entity.outcome != CORRECT:
                (false_negatives if entity.is_gold else false_positives)[entity.outcome] += 1
    if not has_nodes:
        del false_negatives[NO_NODE]
    return {"false_negatives": false_negatives, "false_positives": false_positives}


def _create_boundary_matcher(spans: Iterable[Span]) -> Callable[[Span], bool]:
    """Return a predicate: whether a span looks like one of `spans` with a boundary moved.

    It must share a boundary with one, or overlap one of its type. Overlap alone is insufficient: a
    long missed mention would explain every spurious entity inside it.
    """
    starts, ends = set(), set()
    starts_by_label: dict[str, list[int]] = defaultdict(list)
    max_ends: dict[str, list[int]] = defaultdict(lambda: [0])
    for start, end, label in sorted(spans):
        starts.add(start)
        ends.add(end)
        starts_by_label[label].append(start)
        max_ends[label].append(max(end, max_ends[label][-1]))  # running maximum for this label
    return lambda span: (
        span.start in starts
        or span.end in ends
        or max_ends[span.label][bisect_left(starts_by_label[span.label], span.end)] > span.start
    )


def _snap_unaligned_to_tokens(sentence: Sentence) -> list[Span]:
    """Return `sentence.unaligned` as spans of the tokens they overlap, or else of the nearest."""
    if not sentence.unaligned:
        return []
    offsets = sentence.get_text_offsets()[1]
    spans = []
    for start, end, label in sentence.unaligned:
        first = bisect_right(offsets, start, key=lambda token: token[1])
        first = max(min(first, len(offsets) - 1), 0)
        stop = bisect_left(offsets, end, key=lambda token: token[0])
        spans.append(Span(first, min(max(stop, first + 1), len(offsets)), label))
    return spans
