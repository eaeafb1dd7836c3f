"""The conventions by which a file name identifies a split or a tree file."""

import re
from pathlib import Path

TREE_SUFFIXES = (".trees", ".tree", ".ptb", ".mrg", ".parse")
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training", "trn"), "train"),
    **dict.fromkeys(("dev", "devel", "development", "valid", "validation", "val", "testa"), "dev"),
    **dict.fromkeys(("test", "testing", "tst", "testb"), "test"),
}

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def parse_split_names(name: str) -> list[str]:
    """List the splits that the words of the file name `name` refer to, in order.

    >>> [parse_split_names(name) for name in ("wnut17train.conll", "eng.testa", "contest.txt")]
    [['train'], ['dev'], []]
    """
    words = _WORD.findall(re.sub(r"(?i)test[-_]?([ab])\b", lambda m: f"test{m[1].lower()}", name))
    return [SPLIT_NAMES[word.lower()] for word in words if word.lower() in SPLIT_NAMES]


def list_tree_names(path: Path) -> list[str]:
    """List the names that a tree file beside the data file `path` may have.

    `train.conll` matches `train.conll.trees` and `train.trees`. `eng.train` does not match
    `eng.trees`, which could equally belong to `eng.testa`.
    """
    stems = [path.name] if parse_split_names(path.suffix) else [path.name, path.stem]
    names = dict.fromkeys(stem + suffix for stem in stems for suffix in TREE_SUFFIXES)
    return [name for name in names if name != path.name]
