"""The output formats of `--mode predict`."""

import json
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

from rich.console import Console

from graph_ner.corpora.readers.columns.reader import format_columns
from graph_ner.corpora.source import Diagnostics
from graph_ner.errors import GraphNerError
from graph_ner.inference.results import TaggedText
from graph_ner.inference.texts import COLUMN_SUFFIXES, OTHER_SUFFIXES, TextInput
from graph_ner.spans import select_flat_spans
from graph_ner.utils.terminal import create_console, print_message, sanitize_text

TaggedInputs = Iterable[tuple[TextInput, TaggedText]]

OMITTED_ENTITIES_NOTE = (
    "inner entities and additional types of a span are omitted, since columns hold one tag per "
    "token; JSON Lines keeps them"
)

# JSON allows these unescaped, but they are terminal or bidirectional controls, or line separators.
_UNSAFE_CHARACTERS = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_encode_json = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


class StreamDiagnostics(Diagnostics):
    """Prints each kind of note at its first occurrence, since a stream may never end."""

    def add(self, kind: str, location: str) -> None:
        """Print `kind` and its `location` to stderr, unless `kind` was printed before."""
        if kind not in self.locations:
            super().add(kind, location)
            print_message(
                create_console(stderr=True), f"note: {kind} (first at {location})", "yellow"
            )


def infer_output_format(output: Path | None) -> str:
    """Return the key of `WRITERS` for the file `output`, or for stdout if it is None.

    Raises:
        GraphNerError: The suffix of `output` implies an unsupported format.
    """
    if output is None:
        return "text" if sys.stdout.isatty() else "jsonl"
    suffix = output.suffix.lower()
    if suffix in (*OTHER_SUFFIXES, ".html"):
        raise GraphNerError(
            f"{output}: predict writes no {suffix} files. Name a .jsonl or .conll file, "
            "or set --format"
        )
    return "columns" if suffix in COLUMN_SUFFIXES else "jsonl"


def _write_highlighted(results: TaggedInputs, stream: TextIO, _: Diagnostics) -> None:
    console = Console(file=stream, soft_wrap=True)
    for _text, tagged in results:
        console.print(tagged)


def _write_json_lines(results: TaggedInputs, stream: TextIO, _: Diagnostics) -> None:
    for text, tagged in results:
        record = tagged.to_dict()
        if text.sentence:
            for entity, span in zip(record["entities"], tagged.sentences[0].entities, strict=True):
                entity.update(start_token=span.start, end_token=span.end)
        line = _encode_json(text.extra_fields | record if text.extra_fields else record)
        stream.write(_UNSAFE_CHARACTERS.sub(lambda match: f"\\u{ord(match[0]):04x}", line) + "\n")


def _write_columns(results: TaggedInputs, stream: TextIO, diagnostics: Diagnostics) -> None:
    escape = sanitize_text if stream.isatty() else str
    for text, tagged in results:
        for result in tagged.sentences:
            spans = [entity.span for entity in select_flat_spans(result.entities)]
            if len(spans) < len(result.entities):
                diagnostics.add(OMITTED_ENTITIES_NOTE, text.origin)
            stream.write(escape(format_columns(result.sentence.tokens, spans)))


WRITERS = {"text": _write_highlighted, "jsonl": _write_json_lines, "columns": _write_columns}
