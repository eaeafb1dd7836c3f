"""Half-open spans and their relations. The extent of a span is its `(start, end)`."""

from collections.abc import Iterable
from typing import NamedTuple, TypeVar


class Span(NamedTuple):
    """A `label` on the range `[start, end)`, in tokens unless its owner states another unit."""

    start: int
    end: int
    label: str


class ScoredSpan(NamedTuple):
    """A predicted span over the tokens `[start, end)`.

    Attributes:
        score: The probability of `label`.
        node: The index of the tree node that was classified, if any.
    """

    start: int
    end: int
    label: str
    score: float
    node: int | None = None

    @property
    def span(self) -> Span:
        """The span without `score` and `node`."""
        return Span(self.start, self.end, self.label)


AnySpan = TypeVar("AnySpan", Span, ScoredSpan)


def spans_overlap(first: Span | ScoredSpan, second: Span | ScoredSpan) -> bool:
    """Return whether `first` and `second` have a token in common."""
    return first.start < second.end and second.start < first.end


def spans_cross(first: Span | ScoredSpan, second: Span | ScoredSpan) -> bool:
    """Return whether `first` and `second` overlap and neither contains the other."""
    return (
        spans_overlap(first, second) and (first.start - second.start) * (first.end - second.end) > 0
    )


def sort_spans(spans: Iterable[AnySpan]) -> list[AnySpan]:
    """Return `spans` in reading order: left to right, outer before inner. The sort is stable."""
    return sorted(spans, key=lambda span: (span.start, -span.end))


def select_flat_spans(spans: Iterable[AnySpan]) -> list[AnySpan]:
    """Return disjoint `spans`, as a flat tag sequence needs, chosen greedily in reading order.

    >>> select_flat_spans([Span(0, 1, "GPE"), Span(0, 2, "ORG")])
    [Span(start=0, end=2, label='ORG')]
    """
    selected: list[AnySpan] = []
    for span in sort_spans(spans):
        if not selected or span.start >= selected[-1].end:
            selected.append(span)
    return selected


def filter_outermost(spans: Iterable[AnySpan]) -> list[AnySpan]:
    """Return `select_flat_spans(spans)`, but with every type of each selected extent.

    >>> spans = [Span(0, 2, "ORG"), Span(0, 1, "GPE"), Span(0, 2, "LOC")]
    >>> [span.label for span in filter_outermost(spans)]
    ['ORG', 'LOC']
    """
    sorted_spans = sort_spans(dict.fromkeys(spans))
    extents = {span[:2] for span in select_flat_spans(sorted_spans)}
    return [span for span in sorted_spans if span[:2] in extents]


def find_inner_extents(spans: Iterable[AnySpan]) -> set[tuple[int, int]]:
    """Return the `(start, end)` of each of `spans` that lies inside a longer one."""
    inner = set()
    max_end = 0
    for start, end in dict.fromkeys((span.start, span.end) for span in sort_spans(spans)):
        if end <= max_end:
            inner.add((start, end))
        max_end = max(max_end, end)
    return inner


def group_types_by_extent(spans: Iterable[Span]) -> dict[tuple[int, int], tuple[str, ...]]:
    """Return the sorted, distinct labels of each `(start, end)` in `spans`."""
    labels: dict[tuple[int, int], set[str]] = {}
    for start, end, label in spans:
        labels.setdefault((start, end), set()).add(label)
    return {extent: tuple(sorted(types)) for extent, types in labels.items()}
