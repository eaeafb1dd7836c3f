"""Conversion of texts with character spans to tokenised sentences."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from graph_ner.corpora.offsets import align_character_spans, trim_span
from graph_ner.corpora.source import Diagnostics
from graph_ner.errors import GraphNerError
from graph_ner.limits import check_sentence_length
from graph_ner.sentence import Sentence
from graph_ner.spans import Span, sort_spans
from graph_ner.text.splitting import Splitter


class RawSpan(NamedTuple):
    """A half-open span as an annotation tool wrote it, before it is validated.

    Attributes:
        start: The start offset, in the tool's unit: characters, UTF-16 code units or tokens.
        end: The exclusive end offset.
        label: The entity type.
        quote: The span's text as recorded by the tool, if it was.
    """

    start: int
    end: int
    label: str
    quote: str | None = None

    def matches_quote(self, words: str) -> bool:
        """Return whether `quote` is None or equals `words`, ignoring whitespace.

        A literal `\\n`, which Label Studio writes for a newline, counts as whitespace.
        """
        if self.quote is None:
            return True
        return "".join(self.quote.replace("\\n", "").split()) == "".join(
            words.replace("\\n", "").split()
        )


class AnnotatedText(NamedTuple):
    """An untokenised text with its entities.

    Attributes:
        text: The text, of any number of sentences.
        raw_spans: The entities, with offsets into `text`.
        document: The document id for its sentences.
        origin: Its location, for messages.
    """

    text: str
    raw_spans: Sequence[RawSpan]
    document: str
    origin: str


@lru_cache(maxsize=1)
def get_splitter(lang: str) -> Splitter:
    """Return the cached splitter for `lang`. Building one per file would be slow."""
    return Splitter(lang)


def score_utf16_offsets(annotated: AnnotatedText) -> int | None:
    """Score whether the offsets of `annotated` count UTF-16 code units, as browsers do.

    Returns:
        A positive score for UTF-16 and a negative one for characters. None if both give the same
        spans: they differ only after a character above U+FFFF, such as an emoji.
    """
    converted = _convert_utf16_offsets(annotated)
    if converted == list(annotated.raw_spans):
        return None
    return _compute_offset_penalty(annotated.text, annotated.raw_spans) - _compute_offset_penalty(
        annotated.text, converted
    )


def _convert_utf16_offsets(annotated: AnnotatedText) -> list[RawSpan]:
    if not annotated.raw_spans or max(annotated.text, default="") <= "\uffff":
        return list(annotated.raw_spans)
    astral_indices = [
        index for index, character in enumerate(annotated.text) if character > "\uffff"
    ]
    unit_ends = [index + count + 2 for count, index in enumerate(astral_indices)]
    return [
        raw_span._replace(
            start=raw_span.start - bisect_right(unit_ends, raw_span.start),
            end=raw_span.end - bisect_right(unit_ends, raw_span.end),
        )
        for raw_span in annotated.raw_spans
    ]


def _compute_offset_penalty(text: str, raw_spans: Sequence[RawSpan]) -> int:
    """Penalise, in decreasing weight, mismatched quotes, split words and whitespace at edges."""
    penalty = 0
    for raw_span in raw_spans:
        words = text[raw_span.start : raw_span.end]
        penalty += 1000 * (raw_span.end > len(text) or not raw_span.matches_quote(words))
        penalty += words != words.strip()
        for boundary in (raw_span.start, raw_span.end):
            pair = text[max(boundary - 1, 0) : boundary + 1]
            # Scripts without case often have no spaces either, so any boundary is plausible.
            penalty += 2 * (
                len(pair) == 2
                and all(
                    character.lower() != character.upper() or character.isdigit()
                    for character in pair
                )
            )
    return penalty


def resolve_character_spans(annotated: AnnotatedText, *, utf16: bool = False) -> list[Span]:
    """Validate the raw spans of `annotated`, and return them with character offsets.

    Args:
        annotated: The text and its raw spans.
        utf16: Whether the raw offsets count UTF-16 code units.

    Raises:
        GraphNerError: A span ends beyond the text, or does not match its quote.
    """
    spans = []
    for raw_span in _convert_utf16_offsets(annotated) if utf16 else annotated.raw_spans:
        words = annotated.text[raw_span.start : raw_span.end]
        if raw_span.end > len(annotated.text):
            cause = f"runs past the {len(annotated.text)} characters of the text"
        elif not raw_span.matches_quote(words):
            cause = f"holds {words[:40]!r}, not {str(raw_span.quote)[:40]!r}"
        else:
            spans.append(Span(raw_span.start, raw_span.end, raw_span.label))
            continue
        raise GraphNerError(
            f"the span {raw_span.start}–{raw_span.end} {cause}. Offsets count characters from 0, "
            "not bytes, and the end is exclusive. Was the text changed after annotation?"
        )
    return spans


def split_annotated_text(
    annotated: AnnotatedText,
    pieces: Sequence[tuple[int, Sentence]],
    spans: Sequence[Span],
    diagnostics: Diagnostics,
) -> Iterator[Sentence]:
    """Yield a text's sentences with their entities. Sentences that share an entity are joined.

    Args:
        annotated: The text.
        pieces: Its tokenised sentences, each with its character offset in the text.
        spans: The entities, with character offsets in the text.
        diagnostics: Receives the blank and the duplicate spans.

    Raises:
        GraphNerError: A sentence exceeds the length limit.
    """
    spans = [Span(*trim_span(annotated.text, start, end), label) for start, end, label in spans]
    pending = sort_spans(spans)[::-1]
    tokens: list[str] = []
    sentence_spans: list[Span] = []
    start = max_span_end = 0
    for number, (offset, piece) in enumerate(pieces, 1):
        start = start if tokens else offset
        tokens += piece.tokens
        check_sentence_length(len(tokens), annotated.origin)
        next_start = pieces[number][0] if number < len(pieces) else len(annotated.text) + 1
        while pending and pending[-1].start < next_start:
            span = pending.pop()
            max_span_end = max(max_span_end, span.end)
            sentence_spans.append(Span(span.start - start, span.end - start, span.label))
        if max_span_end > next_start:
            continue
        text = annotated.text[start : offset + len(piece.text or "")]
        sentence = Sentence(
            tuple(tokens), document=annotated.document, text=text, origin=annotated.origin
        )
        yield (
            align_character_spans(sentence, sentence_spans, diagnostics)
            if sentence_spans
            else sentence
        )
        tokens, sentence_spans = [], []
