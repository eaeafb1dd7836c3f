"""Alignment of character spans to tokens."""

import re
from collections.abc import Iterable
from dataclasses import replace

from graph_ner.corpora.source import Diagnostics
from graph_ner.sentence import Sentence
from graph_ner.spans import Span
from graph_ner.text.characters import INVISIBLE

_BLANK = re.compile(rf"[\s{INVISIBLE}]")


def trim_span(text: str, start: int, end: int) -> tuple[int, int]:
    """Return `start` and `end` without the whitespace and invisible characters at the edges."""
    while start < end and _BLANK.match(text, start):
        start += 1
    while start < end and _BLANK.match(text, end - 1):
        end -= 1
    return start, end


def is_blank(token: str) -> bool:
    """Return whether `token` has only whitespace and invisible characters."""
    return trim_span(token, 0, len(token))[0] == len(token)


def align_character_spans(
    sentence: Sentence, spans: Iterable[Span], diagnostics: Diagnostics
) -> Sentence:
    """Add entities that have character offsets to a sentence.

    Args:
        sentence: The sentence. Its existing entities are preserved.
        spans: Half-open character spans in the sentence's text.
        diagnostics: Receives the blank and the duplicate spans.

    Returns:
        A copy with each span in `entities`, or in `unaligned` if it starts or ends inside a token.
    """
    text, offsets = sentence.get_text_offsets()
    trimmed_offsets = [trim_span(text, start, end) for start, end in offsets]
    start_indices = {
        start: index for index, (start, end) in enumerate(trimmed_offsets) if start < end
    }
    end_indices = {
        end: index + 1 for index, (start, end) in enumerate(trimmed_offsets) if start < end
    }
    entities, unaligned = list(sentence.entities), list(sentence.unaligned)
    for span in spans:
        start, end = trim_span(text, span.start, span.end)
        if start == end:
            diagnostics.add("entities with only whitespace, skipped", sentence.origin)
        elif start in start_indices and end in end_indices:
            entities.append(Span(start_indices[start], end_indices[end], span.label))
        else:
            unaligned.append(Span(start, end, span.label))
    return replace(
        sentence,
        entities=diagnostics.deduplicate(entities, sentence.origin),
        unaligned=diagnostics.deduplicate(unaligned, sentence.origin),
        text=text if unaligned else sentence.text,
    )
