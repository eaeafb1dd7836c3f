"""Offset checks and sentence splitting for the standoff formats that have no tokens."""

from collections.abc import Iterator, Sequence

from graph_ner.corpora.readers.annotated import (
    AnnotatedText,
    RawSpan,
    get_splitter,
    split_annotated_text,
)
from graph_ner.corpora.source import Source, add_error_location
from graph_ner.sentence import Sentence
from graph_ner.spans import Span


def count_mismatches(text: str, raw_spans: Sequence[RawSpan]) -> int:
    """Return how many `raw_spans` exceed `text` or select text that differs from their quote."""
    return sum(
        raw_span.end > len(text) or not raw_span.matches_quote(text[raw_span.start : raw_span.end])
        for raw_span in raw_spans
    )


def split_document(
    sections: Sequence[str], spans: Sequence[Span], source: Source, *, name: str, origin: str
) -> Iterator[Sentence]:
    """Split a document into sentences and attach its entities.

    Args:
        sections: The parts of the text, such as a title and an abstract. Each ends a sentence.
        spans: The entities, in characters of the sections joined by one space.
        source: The file, for its options and diagnostics.
        name: The document id.
        origin: The location of the document, for messages.

    Returns:
        The sentences. Those that share an entity are joined.
    """
    splitter = get_splitter(source.options.lang)
    offset_sentences: list[tuple[int, Sentence]] = []
    offset = 0
    with add_error_location(origin):
        for section in sections:
            sentences = splitter.split(section, keep_markup=True)
            offset_sentences += [(offset + start, sentence) for start, sentence in sentences]
            offset += len(section) + 1
    if not offset_sentences:
        source.diagnostics.add("documents without a token, skipped", origin)
    annotated_text = AnnotatedText(" ".join(sections), (), name, origin)
    return split_annotated_text(annotated_text, offset_sentences, spans, source.diagnostics)
