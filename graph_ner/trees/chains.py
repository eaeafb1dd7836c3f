"""Unary chains, collapsed to one label per span for a chart parser."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import chain, starmap

from graph_ner.spans import Span
from graph_ner.trees.tree import Tree, ensure_root

LABEL_SEPARATOR = " "  # cannot occur in a label


def collapse_unary_chains(tree: Tree) -> list[Span]:
    """Return the phrases of `tree` in pre-order, with the labels of each unary chain joined.

    >>> from graph_ner.trees.brackets import read_tree
    >>> _, tree = read_tree("(S (VP (VB Go) (ADVP (RB home))))")
    >>> collapse_unary_chains(tree)
    [Span(start=0, end=2, label='S VP'), Span(start=1, end=2, label='ADVP')]
    """
    collapsed: list[Span] = []
    for phrase in tree.phrases:
        if collapsed and collapsed[-1][:2] == phrase[:2]:
            collapsed[-1] = phrase._replace(
                label=collapsed[-1].label + LABEL_SEPARATOR + phrase.label
            )
        else:
            collapsed.append(phrase)
    return collapsed


def expand_unary_chains(tags: tuple[str, ...], spans: Iterable[tuple[int, int, str]]) -> Tree:
    """Invert `collapse_unary_chains`, and add a root if no span covers the sentence.

    Args:
        tags: One tag per token.
        spans: Non-crossing `(start, end, joined_labels)` in pre-order.

    >>> from graph_ner.trees.brackets import write_tree
    >>> tree = expand_unary_chains(("VB", "RB"), [(0, 2, "S VP"), (1, 2, "ADVP")])
    >>> write_tree(["Go", "home"], tree)
    '(S (VP (VB Go) (ADVP (RB home))))'
    """
    return ensure_root(tags, tuple(chain.from_iterable(starmap(_expand_chain, spans))))


# The same chains recur across sentences. Sharing their spans leaves the garbage collector fewer
# long-lived objects to traverse during tagging.
@lru_cache(maxsize=1 << 15)
def _expand_chain(start: int, end: int, joined_labels: str) -> tuple[Span, ...]:
    return tuple(Span(start, end, label) for label in joined_labels.split())
