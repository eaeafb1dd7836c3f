"""PubTator: a title line, an abstract line, and one tab-separated line per mention."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from graph_ner.corpora.readers.annotated import AnnotatedText, RawSpan, resolve_character_spans
from graph_ner.corpora.readers.file_sample import FileSample
from graph_ner.corpora.readers.standoff import count_mismatches, split_document
from graph_ner.corpora.source import Source, add_error_location
from graph_ner.sentence import Sentence
from graph_ner.spans import Span

_TEXT_LINE = re.compile(r"(?P<id>[^\s|]+)\|(?P<kind>[ta])\|(?P<text>.*)")

# Later columns hold concept ids and the parts of a composite mention.
_MENTION = re.compile(r"(\S+)\t(\d{1,12})\t(\d{1,12})\t([^\t]*)\t *([^\t]*[^\s])\s*?(\t.*)?")
_SEMANTIC_TYPES = re.compile(r"T\d{3}(,T\d{3})+")
_RELATION = re.compile(r"\S+\t[^\W\d][^\t]*\t[^\t]+\t.+")


@dataclass
class _Document:
    id: str
    line: int
    sections: list[str] = field(default_factory=list)
    """The title and the abstract."""
    mentions: list[tuple[int, RawSpan]] = field(default_factory=list)
    """Each with its line number."""


def is_pubtator(sample: FileSample) -> bool:
    """Return whether the first row of `sample` is a title or an abstract line."""
    return bool(sample.rows and _TEXT_LINE.match(sample.rows[0]))


def read_pubtator(source: Source) -> Iterator[Sentence]:
    """Yield the sentences of each document in `source`. Relations and concept ids are ignored.

    Raises:
        GraphNerError: A line is malformed, or a mention's offsets do not select its text.
    """
    for document in _parse_documents(source):
        # Whitespace at the end of a title counts, unless it was added after the export.
        variants = (document.sections, [section.rstrip() for section in document.sections])
        raw_spans = [raw_span for _, raw_span in document.mentions]
        sections = min(variants, key=lambda variant: count_mismatches(" ".join(variant), raw_spans))
        text = " ".join(sections)
        spans: list[Span] = []
        for line_number, raw_span in document.mentions:
            # The NCBI disease corpus has spaces for the quotation marks in a mention.
            if raw_span.matches_quote(text[raw_span.start : raw_span.end].replace('"', " ")):
                raw_span = raw_span._replace(quote=None)
            with add_error_location(source.format_location(line_number)):
                spans += resolve_character_spans(AnnotatedText(text, [raw_span], "", ""))
        origin = source.format_location(document.line)
        yield from split_document(sections, spans, source, name=document.id, origin=origin)


def _parse_documents(source: Source) -> list[_Document]:
    documents: list[_Document] = []
    for line_number, line in source.read_lines():
        line = line.removeprefix("\ufeff")  # concatenated files keep their byte-order marks
        if text_line := _TEXT_LINE.fullmatch(line):
            if text_line["kind"] == "t" or not documents or documents[-1].id != text_line["id"]:
                documents.append(_Document(text_line["id"], line_number))
            documents[-1].sections.append(text_line["text"])
        elif mention := _MENTION.fullmatch(line):
            document_id, start, end, quote, label, _ = mention.groups()
            if not documents or documents[-1].id != document_id:
                raise source.create_error(
                    line_number, f"the mention of document {document_id} does not follow its text"
                )
            # MedMentions lists several semantic types, as in `T116,T123`.
            labels = label.split(",") if _SEMANTIC_TYPES.fullmatch(label) else [label]
            documents[-1].mentions += [
                (line_number, RawSpan(int(start), int(end), name, quote)) for name in labels
            ]
        elif line.strip() and not (line.startswith("#") or _RELATION.fullmatch(line)):
            raise source.create_error(
                line_number,
                "expected a PubTator line: ID|t|title, ID|a|abstract, or ID, start, end, text "
                f"and type separated by tabs; got {line[:60]!r}",
            )
    return documents
