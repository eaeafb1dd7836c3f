"""Dependency trees, projected to constituents."""

from collections.abc import Sequence
from functools import lru_cache
from sys import intern

from graph_ner.errors import GraphNerError
from graph_ner.spans import Span
from graph_ner.trees.tree import UNTAGGED, Tree

ROOT_RELATION, DEFAULT_RELATION = "root", "dep"


def project_dependencies(
    tags: Sequence[str], heads: Sequence[int], relations: Sequence[str]
) -> Tree:
    """Build one phrase per word, over all its descendants, labelled with its relation.

    Additional roots are attached to the first. A word whose arc crosses another is lifted to the
    lowest ancestor that can reach it without crossing.

    Args:
        tags: The part-of-speech tag of each word.
        heads: The index of each word's head, from 0. A root has -1 or its own index.
        relations: The relation of each word to its head. Subtypes after `:` are dropped.

    Raises:
        GraphNerError: A head is out of range, or `heads` contains a cycle.

    >>> from graph_ner.trees.brackets import write_tree
    >>> relations = ["compound", "nsubj:pass", "ROOT"]
    >>> tree = project_dependencies(["NNP", "NNP", "VBZ"], [1, 2, -1], relations)
    >>> write_tree(["New", "York", "sleeps"], tree)
    '(root (nsubj (compound (NNP New)) (NNP York)) (VBZ sleeps))'
    """
    order = _compute_preorder(heads)
    rank = {word: index for index, word in enumerate(order)}
    # Complete phrases without a parent yet: start -> (end, head), and end -> (start, head).
    by_start: dict[int, tuple[int, int]] = {}
    by_end: dict[int, tuple[int, int]] = {}
    descendant_counts = [0] * len(order)
    phrases = []
    for word in reversed(order):
        is_root = word == order[0]
        last_rank = len(order) if is_root else rank[word] + descendant_counts[word]
        start, end = word, word + 1
        while start in by_end and rank[by_end[start][1]] <= last_rank:
            start = by_end.pop(start)[0]
        while end in by_start and rank[by_start[end][1]] <= last_rank:
            end = by_start.pop(end)[0]
        by_start[start], by_end[end] = (end, word), (start, word)
        phrases.append(
            (start, -end, ROOT_RELATION if is_root else _get_phrase_label(relations[word]))
        )
        if heads[word] not in (-1, word):
            descendant_counts[heads[word]] += descendant_counts[word] + 1
    return Tree(
        tuple(map(_get_leaf_label, tags)),
        tuple([Span(start, -end, label) for start, end, label in sorted(phrases)]),
    )


def _compute_preorder(heads: Sequence[int]) -> list[int]:
    dependents: list[list[int]] = [[] for _ in heads]
    roots = []
    for word, head in enumerate(heads):
        if head in (-1, word):
            roots.append(word)
        elif 0 <= head < len(heads):
            dependents[head].append(word)
        else:
            raise GraphNerError(f"the head of word {word + 1} is not in the sentence")
    order, stack = [], roots[::-1]
    while stack:
        order.append(stack.pop())
        stack += dependents[order[-1]]
    if len(order) < len(heads):
        word = min(set(range(len(heads))) - set(order))
        raise GraphNerError(f"the heads form a cycle: word {word + 1} does not lead to a root")
    return order


# The head rules distinguish a phrase from a leaf by the case of its first letter.
@lru_cache(maxsize=4096)
def _get_phrase_label(relation: str) -> str:
    label = relation.partition(":")[0].lower()
    return intern(label) if label[:1].islower() and label != ROOT_RELATION else DEFAULT_RELATION


@lru_cache(maxsize=4096)
def _get_leaf_label(tag: str) -> str:
    return intern(tag.upper() if tag[:1].islower() else tag or UNTAGGED)
