"""The set of non-crossing spans with the greatest total gain."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

from graph_ner.spans import AnySpan


class _Choice(NamedTuple):
    start: int
    end: int
    span_index: int
    value: float
    """The gain of the span plus the values of `inner`."""
    inner: list["_Choice"]


def select_spans(
    spans: Sequence[AnySpan],
    get_gain: Callable[[AnySpan], float],
    get_inner_gain: Callable[[AnySpan], float] | None = None,
) -> list[AnySpan]:
    """Select the non-crossing subset with the greatest total gain.

    Args:
        spans: Spans in reading order, with distinct extents.
        get_gain: The gain of a span that no selected span contains.
        get_inner_gain: The gain of a span inside a selected span. A span with a gain of 0 is
            never selected there. If None, the selected spans are disjoint.

    Returns:
        The selected spans, in reading order.
    """
    starts = [span.start for span in spans]
    outer_choices: list[_Choice] = []
    inner_choices: list[_Choice | None] = [None] * len(spans)
    # Inner spans come later in reading order, so going backwards finds their values first.
    for index in reversed(range(len(spans))):
        span = spans[index]
        start, end = span.start, span.end
        inner: list[_Choice] = []
        inner_value = 0.0
        if get_inner_gain:
            if following := inner_choices[index + 1 : bisect_left(starts, end)]:
                inner = _select_disjoint(
                    [choice for choice in reversed(following) if choice and choice.end <= end]
                )
                inner_value = sum(choice.value for choice in inner)
            if gain := get_inner_gain(span):
                inner_choices[index] = _Choice(start, end, index, gain + inner_value, inner)
        outer_choices.append(_Choice(start, end, index, get_gain(span) + inner_value, inner))
    selected = _select_disjoint(outer_choices)
    for choice in selected:  # the list grows during iteration
        selected += choice.inner
    return [spans[index] for index in sorted(choice.span_index for choice in selected)]


def find_crossing(spans: Sequence[AnySpan]) -> set[AnySpan]:
    """Return the spans that cross another span. `spans` must be in reading order."""
    crossing: set[AnySpan] = set()
    ends: list[tuple[int, AnySpan]] = []
    for span in spans:
        ending_inside = ends[bisect_left(ends, (span.start + 1,)) : bisect_left(ends, (span.end,))]
        if ending_inside:
            crossing.update([span], (earlier_span for _, earlier_span in ending_inside))
        insort(ends, (span.end, span))
    return crossing


def _select_disjoint(choices: list[_Choice]) -> list[_Choice]:
    """Return the disjoint `choices` of greatest total value (weighted interval scheduling)."""
    if len(choices) < 2:
        return choices
    choices = sorted(choices, key=attrgetter("end"))
    ends = [choice.end for choice in choices]
    predecessor_counts = [bisect_right(ends, choice.start) for choice in choices]
    best_values = [0.0]
    for choice, predecessor_count in zip(choices, predecessor_counts, strict=True):
        best_values.append(max(best_values[-1], best_values[predecessor_count] + choice.value))
    selected, count = [], len(choices)
    while count:
        if best_values[count] > best_values[count - 1]:
            selected.append(choices[count - 1])
            count = predecessor_counts[count - 1]
        else:
            count -= 1
    return selected
