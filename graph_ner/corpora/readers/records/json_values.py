"""Parsing the records of a JSON file: one per line, pretty-printed, or in an array."""

import json
import re
from collections.abc import Iterator
from typing import Any

from graph_ner.corpora.source import Source
from graph_ner.utils.files import read_text

_ARRAY = re.compile(r"\s*\[(?=\s*[\[{\]])")
_SEPARATORS = re.compile(r"[\s,\ufeff]*")  # files joined by `cat` keep their byte-order marks
_ESCAPE = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE)


def read_json_records(source: Source) -> Iterator[tuple[str, Any]]:
    """Yield the location and the value of each record of `source`.

    An unpaired surrogate, which cannot be encoded as UTF-8, is replaced by U+FFFD.

    Raises:
        GraphNerError: The file is not valid JSON or JSON Lines.
    """
    text = read_text(source.path, source.options.encoding)
    text = _ESCAPE.sub(lambda match: "\\ufffd" if match[1] else match[0], text)
    decoder = json.JSONDecoder()
    array_start = _ARRAY.match(text)
    in_array, position = bool(array_start), array_start.end() if array_start else 0
    line, counted_position, record_count = 1, 0, 0
    while (position := _skip_separators(text, position)) < len(text):
        if in_array and text[position] == "]":
            in_array, position = False, position + 1
            continue
        line, counted_position = line + text.count("\n", counted_position, position), position
        record_count += 1
        location = (
            f"{source.format_location(line)} (record {record_count})"
            if array_start
            else source.format_location(line)
        )
        try:
            record, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            raise source.create_error(line, describe_json_error(error, line)) from None
        yield location, record
    if in_array:
        raise source.create_error(line, "the JSON array is not closed. Is the file truncated?")


def describe_json_error(error: ValueError | RecursionError, first_line: int = 1) -> str:
    """Describe `error` for a record that starts at line `first_line` of the parsed text."""
    if not isinstance(error, json.JSONDecodeError):
        return "the JSON nests too deep, or has too long a number"
    line_prefix = f"line {error.lineno}, " if error.lineno != first_line else ""
    return f"not valid JSON: {error.msg.removesuffix(' at')} at {line_prefix}column {error.colno}"


def _skip_separators(text: str, position: int) -> int:
    separators = _SEPARATORS.match(text, position)
    return separators.end() if separators else position
