"""Trees of a fixed shape: experimental controls, and a fallback where there is no parser."""

from collections.abc import Callable

from graph_ner.spans import Span
from graph_ner.trees.tree import Tree

PHRASE_LABEL = "X"

# For each shape: the token index at which it splits the range from `start` to `end`.
TRIVIAL_SHAPES: dict[str, Callable[[int, int], int]] = {
    "right-branching": lambda start, end: start + 1,
    "balanced": lambda start, end: (start + end) // 2,
}


def build_trivial_tree(shape: str, tags: tuple[str, ...]) -> Tree:
    """Return a binary tree over `tags`. `shape` is a key of `TRIVIAL_SHAPES`.

    >>> from graph_ner.trees.brackets import write_tree
    >>> write_tree("abcd", build_trivial_tree("balanced", ("T",) * 4))
    '(X (X (T a) (T b)) (X (T c) (T d)))'
    >>> write_tree("abcd", build_trivial_tree("right-branching", ("T",) * 4))
    '(X (T a) (X (T b) (X (T c) (T d))))'
    """
    phrases = []
    stack = [(0, len(tags))]
    while stack:
        start, end = stack.pop()
        if end - start > 1:
            phrases.append(Span(start, end, PHRASE_LABEL))
            split_index = TRIVIAL_SHAPES[shape](start, end)
            stack += [(split_index, end), (start, split_index)]
    return Tree(tags, tuple(phrases))
