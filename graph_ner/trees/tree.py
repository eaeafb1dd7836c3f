"""A constituency tree, stored flat so that no depth can overflow the stack."""

from typing import NamedTuple

from graph_ner.spans import Span

ROOT = "ROOT"
UNTAGGED = "XX"


class Tree(NamedTuple):
    """A constituency tree without its tokens.

    Attributes:
        tags: One part-of-speech tag per token.
        phrases: Token spans in pre-order. The first covers the sentence; a tree of one token may
            have none.
    """

    tags: tuple[str, ...]
    phrases: tuple[Span, ...]


def ensure_root(tags: tuple[str, ...], phrases: tuple[Span, ...]) -> Tree:
    """Return the tree of `tags` and `phrases`, with a root added unless one node covers all tokens.

    >>> from graph_ner.trees.brackets import write_tree
    >>> write_tree(["Ada", "left"], ensure_root(("NNP", "VBD"), (Span(0, 1, "NP"),)))
    '(ROOT (NP (NNP Ada)) (VBD left))'
    """
    if len(tags) > 1 and not (phrases and phrases[0][:2] == (0, len(tags))):
        phrases = (Span(0, len(tags), ROOT), *phrases)
    return Tree(tags, phrases)
