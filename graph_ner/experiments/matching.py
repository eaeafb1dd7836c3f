"""The search for the hidden size that gives a model a target parameter count."""

from bisect import bisect_left
from collections.abc import Callable
from functools import cache

MIN_HIDDEN_SIZE, MAX_HIDDEN_SIZE = 4, 8192


def find_hidden_size(count_parameters: Callable[[int], int], target: int) -> int:
    """Return the hidden size whose parameter count is nearest to `target`.

    Args:
        count_parameters: Maps a hidden size to a parameter count. It must be non-decreasing.
        target: The parameter count to match.
    """
    count_parameters = cache(count_parameters)
    # Exponential search, so that no model much larger than the result is built.
    upper_bound = MIN_HIDDEN_SIZE
    while upper_bound < MAX_HIDDEN_SIZE and count_parameters(upper_bound) < target:
        upper_bound *= 2
    sizes = range(max(upper_bound // 2, MIN_HIDDEN_SIZE), upper_bound + 1)
    index = bisect_left(sizes, target, key=count_parameters)
    candidates = sizes[max(index - 1, 0) : index + 1]
    return min(candidates, key=lambda size: abs(count_parameters(size) - target))
