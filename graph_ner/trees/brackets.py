"""Penn Treebank brackets, to and from `Tree`."""

import re
from collections.abc import Sequence
from functools import lru_cache
from sys import intern
from typing import TYPE_CHECKING, Any

from graph_ner.errors import GraphNerError
from graph_ner.limits import MAX_TREE_DEPTH
from graph_ner.spans import Span
from graph_ner.trees.tree import ROOT, Tree, ensure_root

if TYPE_CHECKING:
    import nltk

WRAPPER_LABELS = {"", "ROOT", "TOP", "S1"}
TRACE = "-NONE-"
ESCAPES = {
    "-LRB-": "(",
    "-RRB-": ")",
    "-LSB-": "[",
    "-RSB-": "]",
    "-LCB-": "{",
    "-RCB-": "}",
}
WHOLE_WORD_ESCAPES = {"/.": ".", "/?": "?", "/-": "-"}

_ESCAPE = re.compile("|".join(ESCAPES))
# nltk.Tree.fromstring rejects trees deeper than 500, and reads the leaf in `(SYM \)` as `\)`.
_BRACKET_TOKEN = re.compile(
    r"\(\s*([^\s()]++)\s+([^\s()]++)\s*\)|(\()\s*([^\s()]*)|(\))|([^\s()]+)", re.ASCII
)


def unescape_token(word: str) -> str:
    """Return `word` with its treebank escapes decoded.

    >>> unescape_token("Zenta-LRB-r-RRB-"), unescape_token("/.")
    ('Zenta(r)', '.')
    """
    if "B-" in word:
        return _ESCAPE.sub(lambda match: ESCAPES[match[0]], word)
    return WHOLE_WORD_ESCAPES.get(word, word)


def escape_token(word: str) -> str:
    """Return `word` as a leaf. Whitespace becomes `_`, since the format cannot represent it.

    >>> escape_token("Zenta(r)"), escape_token("10 000")
    ('Zenta-LRB-r-RRB-', '10_000')
    """
    return re.sub(r"\s", "_", word.replace("(", "-LRB-").replace(")", "-RRB-")) or "_"


@lru_cache(maxsize=4096)
def _strip_function_tags(label: str) -> str:
    return intern(re.sub(r"(?<=\w)[-=].*", "", label) if label[:1].isupper() else label)


def read_tree(text: str) -> tuple[tuple[str, ...], Tree]:
    """Parse a bracketed tree, and remove its traces, function tags, indices and outer wrapper.

    Args:
        text: One tree in Penn Treebank format.

    Returns:
        The unescaped tokens, and the tree.

    Raises:
        GraphNerError: `text` is malformed, or deeper than `MAX_TREE_DEPTH`.

    >>> words, tree = read_tree("( (S (NP-SBJ-1 (-NONE- *)) (VP (VB Go) (PP=3 (IN in)))) )")
    >>> write_tree(words, tree)
    '(S (VP (VB Go) (PP (IN in))))'
    """
    words: list[str] = []
    tags: list[str] = []
    phrases: list[Span | None] = []
    stack: list[tuple[int, int, str]] = []
    is_complete = False
    for tag, word, opening, label, closing, untagged_word in _BRACKET_TOKEN.findall(text):
        if untagged_word:
            raise GraphNerError(f"the tree has a word without a tag: {untagged_word[:40]!r}")
        if closing and not stack:
            raise GraphNerError("the tree has an unmatched closing bracket")
        if is_complete:
            raise GraphNerError("the tree has text after its final closing bracket")
        if opening:
            if len(stack) == MAX_TREE_DEPTH:
                raise GraphNerError(f"the tree is deeper than the limit of {MAX_TREE_DEPTH:,}")
            stack.append((len(phrases), len(words), label))
            phrases.append(None)
        elif closing:
            phrase_index, start, label = stack.pop()
            if start < len(words) and (phrase_index > len(stack) or label not in WRAPPER_LABELS):
                phrases[phrase_index] = Span(start, len(words), _strip_function_tags(label) or ROOT)
        elif tag != TRACE:
            tags.append(intern(tag))
            words.append(intern(unescape_token(word)))
        is_complete = not stack
    if stack:
        raise GraphNerError(f"the tree has {len(stack)} unclosed bracket(s)")
    return tuple(words), ensure_root(tuple(tags), tuple(filter(None, phrases)))


def write_tree(tokens: Sequence[str], tree: Tree) -> str:
    """Return `tree` in Penn Treebank format on one line, with `tokens` as its escaped leaves.

    >>> write_tree(["Ada", ":)"], Tree(("NNP", "SYM"), (Span(0, 2, "NP"),)))
    '(NP (NNP Ada) (SYM :-RRB-))'
    """
    leaves = [
        f"({escape_token(tag)} {escape_token(token)})"
        for tag, token in zip(tree.tags, tokens, strict=True)
    ]
    for start, end, label in reversed(tree.phrases):
        leaves[start] = f"({escape_token(label)} {leaves[start]}"
        leaves[end - 1] += ")"
    return " ".join(leaves)


def from_nltk(tree: "nltk.Tree") -> tuple[tuple[str, ...], Tree]:
    """Convert `tree` as `read_tree` does. Its leaves may contain whitespace and brackets."""
    parts: list[str] = []
    words: list[str] = []
    stack: list[Any] = [tree]
    label = ""
    while stack:
        node = stack.pop()
        if node is None:
            parts.append(")")
        elif hasattr(node, "label"):
            label = str(node.label())
            parts.append(f"({escape_token(label) if label else ''}")
            stack += [None, *reversed(node)]
        else:
            parts.append(escape_token(str(node)))
            if label != TRACE:
                words.append(unescape_token(str(node)))
    return tuple(words), read_tree(" ".join(parts))[1]


def to_nltk(tokens: Sequence[str], tree: Tree) -> "nltk.Tree":
    """Return `tree` as an NLTK tree, with `tokens` as its unescaped leaves."""
    import nltk  # slow to import

    root = nltk.Tree(ROOT, [])
    stack = [(root, len(tokens))]
    nodes: list[tuple[Span, list[str]]] = [(span, []) for span in tree.phrases]
    nodes += [(Span(index, index + 1, tag), [tokens[index]]) for index, tag in enumerate(tree.tags)]
    for span, children in sorted(nodes, key=lambda node: node[0].start):
        while stack[-1][1] <= span.start:
            stack.pop()
        node = nltk.Tree(span.label, children)
        stack[-1][0].append(node)
        stack.append((node, span.end))
    return root[0] if root else root
