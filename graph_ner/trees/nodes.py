"""The node table of a tree, with head tokens and head-driven binarisation."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from graph_ner.trees.heads import find_head_child
from graph_ner.trees.tree import Tree

MISSING = -1


@dataclass(frozen=True, slots=True)
class NodeColumns:
    """Named views, each of shape [nodes], of a node table. An absent relative is `MISSING`."""

    table: np.ndarray
    """[nodes, 9]. `TOKEN_COLUMNS` hold token indices, and `NODE_COLUMNS` node indices."""

    def __len__(self) -> int:
        return len(self.table)

    start = property(lambda self: self.table[:, 0], doc="First token.")
    end = property(lambda self: self.table[:, 1], doc="One past the last token.")
    head = property(lambda self: self.table[:, 2], doc="Head token.")
    parent = property(lambda self: self.table[:, 3], doc="Parent node.")
    left = property(lambda self: self.table[:, 4], doc="Left sibling.")
    right = property(lambda self: self.table[:, 5], doc="Right sibling.")
    depth = property(lambda self: self.table[:, 6], doc="Distance from the root.")
    is_leaf = property(lambda self: self.table[:, 7] == 1, doc="A token, labelled with its tag.")
    is_added = property(lambda self: self.table[:, 8] == 1, doc="Added by binarisation.")


TOKEN_COLUMNS, NODE_COLUMNS = slice(0, 3), slice(3, 6)


@dataclass(frozen=True, slots=True)
class Nodes(NodeColumns):
    """One tree's nodes in pre-order: node 0 is the root, and a parent precedes its children."""

    labels: Sequence[str]
    """The phrase label or tag of each node."""

    def get_extents(self) -> set[tuple[int, int]]:
        """Return the distinct `(start, end)` token ranges of the nodes."""
        return set(zip(self.start.tolist(), self.end.tolist(), strict=True))


def build_tree_nodes(tree: Tree, *, binarize: bool = True) -> Nodes:
    """Build the node table of a tree.

    Args:
        tree: The tree.
        binarize: Whether to split each phrase with more than two children. The last child is split
            off repeatedly, or the first if the last is the head. An added node has the label of its
            phrase.

    >>> from graph_ner.spans import Span
    >>> from graph_ner.trees.brackets import read_tree, write_tree
    >>> words, tree = read_tree("(NP (DT the) (NNP New) (NNP York) (POS 's))")
    >>> nodes = build_tree_nodes(tree)
    >>> spans = map(Span, nodes.start, nodes.end, nodes.labels)
    >>> phrases = tuple(span for span, is_leaf in zip(spans, nodes.is_leaf) if not is_leaf)
    >>> write_tree(words, Tree(tree.tags, phrases))
    "(NP (NP (DT the) (NP (NNP New) (NNP York))) (POS 's))"
    >>> words[nodes.head[0]]
    'York'
    """
    return build_forest_nodes([tree], binarize=binarize)[0]


def build_forest_nodes(trees: Sequence[Tree], *, binarize: bool = True) -> list[Nodes]:
    """Apply `build_tree_nodes` with `binarize` to all `trees` at once, which is much faster."""
    token_counts = np.array([len(tree.tags) for tree in trees], dtype=np.int64)
    first_tokens = np.concatenate([[0], np.cumsum(token_counts)])
    tags = [tag for tree in trees for tag in tree.tags]
    phrases, labels = _build_phrase_rows(trees, first_tokens.tolist(), tags, binarize)
    tokens = np.arange(len(tags))
    leaves = np.stack([tokens, tokens + 1, tokens, np.zeros_like(tokens)], axis=1)
    unsorted = np.concatenate([np.array(phrases, dtype=np.int64).reshape(-1, 4)[::-1], leaves])

    # Pre-order, in which a node's depth is the number of spans that are open at its start.
    order = np.argsort(unsorted[:, 0] * (len(tags) + 1) - unsorted[:, 1], kind="stable")
    start, end, head, is_added = unsorted[order].T
    depth = np.arange(len(order)) - np.searchsorted(np.sort(end), start, side="right")
    parent, left, right = _find_relatives(depth)

    first_nodes = np.searchsorted(start, first_tokens)
    tree_indices = np.repeat(np.arange(len(trees)), np.diff(first_nodes))
    is_leaf = order >= len(labels)
    columns = [start, end, head, parent, left, right, depth, is_leaf, is_added]
    table = np.stack(columns, axis=1, dtype=np.int32)
    table[:, TOKEN_COLUMNS] -= first_tokens[tree_indices, None]
    table[:, NODE_COLUMNS] -= (table[:, NODE_COLUMNS] != MISSING) * first_nodes[tree_indices, None]
    sorted_labels = np.array([*reversed(labels), *tags], dtype=object)[order].tolist()
    return [
        Nodes(table[first:last], sorted_labels[first:last])
        for first, last in pairwise(first_nodes.tolist())
    ]


def _build_phrase_rows(
    trees: Sequence[Tree], first_tokens: list[int], tags: list[str], binarize: bool
) -> tuple[list[int], list[str]]:
    """Find the head of each phrase, and add the phrases that binarisation creates.

    Args:
        trees: The trees.
        first_tokens: The index in `tags` of each tree's first token.
        tags: The concatenated tags of all trees.
        binarize: See `build_tree_nodes`.

    Returns:
        The flattened `(start, end, head, is_added)` rows, in indices of `tags`, and the label of
        each row. A phrase follows the phrases inside it.
    """
    phrases: list[int] = []
    labels: list[str] = []
    # For each token: the label, head and end of the widest node so far that starts there.
    label_at, head_at, end_at = tags.copy(), list(range(len(tags))), list(range(1, len(tags) + 1))
    for tree, offset in zip(trees, first_tokens, strict=False):
        for start, end, label in reversed(tree.phrases):
            start, end = start + offset, end + offset
            if end_at[start] == end:
                # The relation of a one-token dependent serves only the head rules; it gets no node.
                if end - start == 1 and label[0].islower():
                    label_at[start] = label
                    continue
            else:
                children, child_labels, child = [], [], start
                while child < end:
                    children.append(child)
                    child_labels.append(label_at[child])
                    child = end_at[child]
                head_index = find_head_child(label, tuple(child_labels))
                head_at[start] = head = head_at[children[head_index]]
                if binarize and len(children) > 2:
                    # From the inside out, the head joins its left siblings, then its right ones.
                    head_end = end_at[children[head_index]]
                    for child in reversed(children[:head_index]):
                        phrases += (child, head_end, head, True)
                    for child in children[head_index + 1 :]:
                        phrases += (start, end_at[child], head, True)
                    del phrases[-4:]  # the last of them is the phrase itself
                    labels += [label] * (len(children) - 2)
            phrases += (start, end, head_at[start], False)
            labels.append(label)
            label_at[start], end_at[start] = label, end
    return phrases, labels


def _find_relatives(depth: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each node's parent, left sibling and right sibling, from `depth` in pre-order."""
    node_count = len(depth)
    keys = depth * node_count + np.arange(node_count)
    by_depth = np.argsort(keys)
    # The parent is the last node before this one that is one level up.
    parent_candidates = by_depth[np.searchsorted(keys[by_depth], keys - node_count) - 1]
    parent = np.where(depth > 0, parent_candidates, MISSING)
    earlier, later = by_depth[:-1], by_depth[1:]
    are_siblings = (parent[earlier] == parent[later]) & (parent[earlier] != MISSING)
    left, right = np.full((2, node_count), MISSING)
    left[later[are_siblings]], right[earlier[are_siblings]] = (
        earlier[are_siblings],
        later[are_siblings],
    )
    return parent, left, right
