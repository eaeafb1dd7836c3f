"""Lexicons (lists of names), and their matches in a sentence."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from graph_ner.errors import GraphNerError
from graph_ner.utils.files import read_lines


class Match(NamedTuple):
    """The tokens `start:end` of a sentence equal an entry of lexicon `lexicon_index`."""

    start: int
    end: int
    lexicon_index: int


def _normalize_entry(text: str) -> str:
    """Remove case and whitespace, so that `Coca-Cola` matches under any tokenisation."""
    return "".join(text.casefold().split())


def read_lexicon(path: Path, encoding: str) -> list[str]:
    """Return the sorted, normalised entries of the file `path`, decoded with `encoding`.

    Raises:
        GraphNerError: The file is unreadable or has no entry.
    """
    entries = sorted({_normalize_entry(line) for _, line in read_lines(path, encoding)} - {""})
    if not entries:
        raise GraphNerError(f"{path}: the lexicon is empty; expected one name per line")
    return entries


class Lexicons:
    """An index of `lexicons`, which maps each lexicon's name to the result of `read_lexicon`."""

    def __init__(self, lexicons: Mapping[str, Sequence[str]]) -> None:
        self._indices_by_entry: dict[str, list[int]] = {}
        for index, entries in enumerate(lexicons.values()):
            for entry in entries:
                self._indices_by_entry.setdefault(entry, []).append(index)
        self._max_entry_length = max(map(len, self._indices_by_entry), default=0)

    def find_matches(self, tokens: Sequence[str]) -> list[Match]:
        """Return all matches in `tokens`, including overlapping ones, ordered by start and end."""
        if not self._indices_by_entry:
            return []
        keys = [_normalize_entry(token) for token in tokens]
        matches = []
        for start in range(len(keys)):
            key = ""
            for last in range(start, len(keys)):
                key += keys[last]
                if len(key) > self._max_entry_length:
                    break
                indices = self._indices_by_entry.get(key, ())
                matches += [Match(start, last + 1, index) for index in indices]
        return matches
