"""An input file with its reader options, error locations and diagnostics."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from sys import intern

from graph_ner.config import DataOptions
from graph_ner.errors import GraphNerError
from graph_ner.spans import Span, sort_spans
from graph_ner.trees.brackets import unescape_token
from graph_ner.utils.files import read_lines

MAX_LISTED_LOCATIONS = 3


@dataclass
class Diagnostics:
    """Non-fatal problems in the input, collected while it is read.

    Attributes:
        locations: For each kind of problem, the location of every occurrence.
    """

    locations: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def add(self, kind: str, location: str) -> None:
        """Record one occurrence at `location`. `kind` is a plural noun phrase for the note."""
        self.locations[kind].append(location)

    def format_notes(self) -> list[str]:
        """Return one note per kind, with its count and its first distinct locations."""
        notes = []
        for kind, locations in self.locations.items():
            distinct = list(dict.fromkeys(locations))
            examples = ", ".join(distinct[:MAX_LISTED_LOCATIONS])
            ellipsis = ", …" if len(distinct) > MAX_LISTED_LOCATIONS else ""
            notes.append(f"{kind}: {len(locations):,} ({examples}{ellipsis})")
        return notes

    def deduplicate(self, entities: Sequence[Span], location: str) -> tuple[Span, ...]:
        """Return `entities` sorted and unique, and record each duplicate at `location`."""
        unique = dict.fromkeys(entities)
        for _ in range(len(entities) - len(unique)):
            self.add("duplicate entities with the same span and type, counted once", location)
        return tuple(sort_spans(unique))


@dataclass
class Source:
    """A file to read.

    Attributes:
        path: The file.
        options: The reader options, such as `encoding`.
        diagnostics: Receives the non-fatal problems in the file.
    """

    path: Path
    options: DataOptions = field(default_factory=DataOptions)
    diagnostics: Diagnostics = field(default_factory=Diagnostics)

    def read_lines(self) -> Iterator[tuple[int, str]]:
        """Yield each decoded line with its number, from 1."""
        return read_lines(self.path, self.options.encoding)

    def read_lines_with_final_break(self) -> Iterator[tuple[int, str]]:
        """Yield the lines, then a blank one numbered 0 that terminates the last sentence."""
        return chain(self.read_lines(), [(0, "")])

    def format_location(self, line: int) -> str:
        """Return `PATH:LINE` for the line number `line`."""
        return f"{self.path}:{line}"

    def create_error(self, line: int, cause: str) -> GraphNerError:
        """Return an error with the message `PATH:LINE: CAUSE`."""
        return GraphNerError(f"{self.format_location(line)}: {cause}")


@contextmanager
def add_error_location(location: str) -> Iterator[None]:
    """Prefix `location` to a `GraphNerError` from the block, unless it already starts with it."""
    try:
        yield
    except GraphNerError as error:
        if str(error).startswith(location):
            raise
        raise GraphNerError(f"{location}: {error}") from None


def unescape_tokens(words: Iterable[str]) -> tuple[str, ...]:
    """Replace treebank escapes such as `-LRB-` in `words` with the characters of raw text."""
    return tuple([intern(unescape_token(word)) for word in words])


def format_excerpt(tokens: Sequence[str]) -> str:
    """Quote the first of `tokens`, to identify a sentence in a message."""
    return repr(" ".join(tokens[:8])[:60] + (" …" if len(tokens) > 8 else ""))
