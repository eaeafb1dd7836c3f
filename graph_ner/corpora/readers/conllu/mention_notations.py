"""CoNLL-U notations for nested mentions: CorefUD's brackets and PARSEME's numbers."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from graph_ner.corpora.readers.tags import UNTYPED, parse_tag
from graph_ner.corpora.source import Source
from graph_ner.spans import Span

NUMBERED_MENTION = re.compile(r"\d+:[^\W\d].*")

_BRACKET = re.compile(r"\(([^()]+)(\))?|([^()]+)\)")
_PART_SUFFIX = re.compile(r"\[\d+/\d+\]$")


class Annotation(NamedTuple):
    """The `value` of one layer in the row at `line`, which covers the words `start:end`."""

    start: int
    end: int
    line: int
    value: str


def is_bracket(value: str) -> bool:
    """Return whether `value` opens or closes a mention."""
    return value.startswith("(") or (value.endswith(")") and not parse_tag(value))


def parse_numbered_mentions(annotations: Sequence[Annotation], source: Source) -> list[Span]:
    """Parse PARSEME's notation: `1:PER` starts mention 1, `1` continues it, `;` separates.

    Args:
        annotations: The annotations of one sentence.
        source: The file, for errors and diagnostics.

    Raises:
        GraphNerError: A number is continued before it has a type.
    """
    mentions: dict[str, Span] = {}
    discontinuous_lines: dict[str, int] = {}
    for start, end, line, value in sorted(annotations):
        for item in value.split(";"):
            number, _, label = item.partition(":")
            if number in mentions:
                if start > mentions[number].end:
                    discontinuous_lines[number] = line
                mentions[number] = mentions[number]._replace(end=end)
            elif label and start < end:
                mentions[number] = Span(start, end, label)
            else:
                raise source.create_error(line, f"mention {item[:40]!r} has no type, as in 1:PER")
    for line in discontinuous_lines.values():
        source.diagnostics.add("discontinuous mentions, skipped", source.format_location(line))
    return [span for number, span in mentions.items() if number not in discontinuous_lines]


def parse_brackets(
    annotations: Sequence[Annotation], field_names: list[str] | None, source: Source
) -> list[Span]:
    """Parse the notation of GUM and CorefUD: `(7-place-…` opens mention 7, and `7)` closes it.

    Args:
        annotations: The annotations of one sentence.
        field_names: The field names from `# global.Entity`, if the file has that comment.
        source: The file, for errors and diagnostics.

    Raises:
        GraphNerError: The brackets are malformed or unbalanced.
    """
    open_mentions: dict[str, list[tuple[int, str, int]]] = defaultdict(list)
    entities = []
    for start, end, line, value in sorted(annotations):
        if _BRACKET.sub("", value) not in ("", "_"):
            raise source.create_error(line, f"cannot read the entity brackets {value[:60]!r}")
        for opening, is_closed, mention_id in _BRACKET.findall(value):
            if opening:
                mention_id, label = _parse_opening_bracket(opening, field_names)
                open_mentions[mention_id].append((start, label, line))
                if not is_closed:
                    continue
            if not open_mentions[mention_id]:
                raise source.create_error(
                    line, f"entity {mention_id!r} is closed, but was not opened"
                )
            mention_start, label, _ = open_mentions[mention_id].pop()
            if _PART_SUFFIX.search(mention_id):
                source.diagnostics.add(
                    "parts of discontinuous mentions, skipped", source.format_location(line)
                )
            elif mention_start == end:
                source.diagnostics.add(
                    "mentions without words, skipped", source.format_location(line)
                )
            else:
                entities.append(Span(mention_start, end, label))
    for mention_id, stack in open_mentions.items():
        if stack:
            raise source.create_error(
                stack[0][2], f"entity {mention_id!r} is not closed in its sentence"
            )
    return entities


def _parse_opening_bracket(opening: str, field_names: list[str] | None) -> tuple[str, str]:
    """Return the id that will close the mention, and its entity type."""
    fields = opening.split("-")
    names = field_names or (
        ["GRP", "etype"] if re.fullmatch(r"[a-z]?\d+(\[.*)?", fields[0]) else []
    )
    attributes = dict(zip(names, fields, strict=False))
    label = attributes.get("etype") or attributes.get("entity") or (UNTYPED if names else fields[0])
    # Older releases of GUM put the type first, and repeat every field to close a mention.
    return fields[0] if names and names[0] in ("GRP", "eid") else opening, label
