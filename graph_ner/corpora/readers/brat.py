"""brat standoff: a .txt file, and its annotations in a .ann file of the same name."""

import codecs
import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

from graph_ner.corpora.readers.annotated import AnnotatedText, RawSpan, resolve_character_spans
from graph_ner.corpora.readers.file_sample import FileSample
from graph_ner.corpora.readers.standoff import count_mismatches, split_document
from graph_ner.corpora.source import Source, add_error_location
from graph_ner.errors import GraphNerError
from graph_ner.sentence import Sentence
from graph_ner.spans import Span
from graph_ner.utils.files import read_lines

_TEXT_BOUND = re.compile(
    r"T\S*\s+(?P<label>\S[^\t]*?)[ \t](?P<offsets>\d{1,12} \d{1,12}(;\d{1,12} \d{1,12})*)"
    r"(\s+(?P<quote>.*))?"
)
# Relations, events, attributes, modifiers, normalizations, notes and equivalences.
_OTHER_ANNOTATION = re.compile(r"[REAMN]\S*\t|[REAMN]\d+ |[#*]")


class _TextBound(NamedTuple):
    line: int
    fragments: list[RawSpan]
    """One per contiguous range, in text order, each with its part of the quoted text."""


def is_brat(sample: FileSample) -> bool:
    """Return whether `sample` is a .ann file, or a .txt file with a sibling .ann file."""
    if sample.suffix == ".txt":
        return _find_sibling(sample.source.path, ".ann").is_file()
    return sample.suffix == ".ann"


def _find_sibling(path: Path, suffix: str) -> Path:
    """Return `path` with `suffix`, in upper case if only that file exists."""
    lower_path, upper_path = path.with_suffix(suffix), path.with_suffix(suffix.upper())
    return upper_path if upper_path.is_file() and not lower_path.is_file() else lower_path


def read_brat(source: Source) -> Iterator[Sentence]:
    """Yield the sentences of one document. `source` is its .ann or its .txt file.

    Raises:
        GraphNerError: The text file is missing, a line is malformed, or the offsets of an
            annotation do not select the text that it quotes.
    """
    text_path = _find_sibling(source.path, ".txt")
    source = Source(_find_sibling(source.path, ".ann"), source.options, source.diagnostics)
    if not text_path.is_file():
        raise GraphNerError(f"{source.path}: brat annotations need their text, {text_path.name}")
    annotations = list(_parse_annotations(source))
    if not annotations:
        source.diagnostics.add(
            "brat documents without entities, read as negative examples", str(source.path)
        )
    text, aligned_spans = _align_annotations(annotations, text_path, source)
    fragments, spans = iter(aligned_spans), []
    for annotation in annotations:
        parts = list(islice(fragments, len(annotation.fragments)))
        # brat also splits a contiguous span into fragments, at each line end.
        if any(text[left.end : right.start].strip() for left, right in pairwise(parts)):
            source.diagnostics.add(
                "discontinuous entities, skipped", source.format_location(annotation.line)
            )
        else:
            spans.append(parts[0]._replace(end=max(part.end for part in parts)))
    return split_document([text], spans, source, name=source.path.stem, origin=str(source.path))


def _parse_annotations(source: Source) -> Iterator[_TextBound]:
    for line_number, line in source.read_lines():
        line = line.strip()
        if match := _TEXT_BOUND.fullmatch(line):
            fragments = _parse_fragments(match)
            if any(fragment.start > fragment.end for fragment in fragments):
                raise source.create_error(
                    line_number, f"offsets {match['offsets']}: start exceeds end"
                )
            yield _TextBound(line_number, fragments)
        elif line and not _OTHER_ANNOTATION.match(line):
            raise source.create_error(
                line_number,
                f"expected a brat annotation such as 'T1\\tPER 0 3\\tAda', not {line[:60]!r}",
            )


def _parse_fragments(match: re.Match[str]) -> list[RawSpan]:
    ranges = [tuple(map(int, pair.split())) for pair in match["offsets"].split(";")]
    label, quote = match["label"].strip(), match["quote"]
    # The quote is the fragments joined by spaces. If the lengths differ, it cannot be divided.
    is_divisible = quote and len(quote) + 1 == sum(end - start + 1 for start, end in ranges)
    fragments, offset = [], 0
    for start, end in ranges:
        part = quote[offset : offset + end - start] if is_divisible else None
        fragments.append(RawSpan(start, end, label, quote if len(ranges) == 1 else part))
        offset += end - start + 1
    return sorted(fragments, key=lambda fragment: fragment.start)


def _align_annotations(
    annotations: Sequence[_TextBound], text_path: Path, source: Source
) -> tuple[str, list[Span]]:
    """Return the text variant in which every quote matches, and each fragment's span in it."""
    raw_spans = [fragment for annotation in annotations for fragment in annotation.fragments]
    texts = _read_text_variants(text_path, source.options.encoding)
    for text in texts:
        for utf16 in (False, True):
            try:
                return text, resolve_character_spans(
                    AnnotatedText(text, raw_spans, "", ""), utf16=utf16
                )
            except GraphNerError:
                continue
    text = min(texts, key=lambda text: count_mismatches(text, raw_spans))
    line, raw_span = next(
        (line, raw_span)
        for line, fragments in annotations
        for raw_span in fragments
        if count_mismatches(text, [raw_span])
    )
    # Resolving the first mismatch raises an error that names its cause.
    with add_error_location(source.format_location(line)):
        return text, resolve_character_spans(AnnotatedText(text, [raw_span], "", ""))


def _read_text_variants(path: Path, encoding: str) -> list[str]:
    """Return the text as stored, then as it may have been before Git or an editor converted it.

    brat counts carriage returns and a byte-order mark as characters.
    """
    stored_text = "".join(line + "\n" for _, line in read_lines(path, encoding, newline="\n"))
    lf_text = stored_text.replace("\r\n", "\n")
    with path.open("rb") as stream:
        prefixes = ("\ufeff", "") if stream.read(3) == codecs.BOM_UTF8 else ("",)
    variants = dict.fromkeys((stored_text, lf_text, lf_text.replace("\n", "\r\n")))
    return [prefix + variant for variant in variants for prefix in prefixes]
