"""The entity layers of a CoNLL-U file: keys in MISC, and columns of tags."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from graph_ner.corpora.readers.columns.names import ENTITY_NAME
from graph_ner.corpora.readers.columns.selection import get_column_option
from graph_ner.corpora.readers.conllu.mention_notations import (
    NUMBERED_MENTION,
    Annotation,
)
from graph_ner.corpora.readers.tag_notations import (
    CHUNK_TYPES,
    PLACEHOLDERS,
    get_entity_types,
    has_entity_tags,
)
from graph_ner.corpora.readers.tags import OUTSIDE, parse_tag
from graph_ner.corpora.source import Source

STANDARD_COLUMNS = (
    *("ID", "FORM", "LEMMA", "UPOS", "XPOS"),
    *("FEATS", "HEAD", "DEPREL", "DEPS", "MISC"),
)

_ENTITY_KEY = re.compile(r"entity|ner?|name|.*:ner?")
# Word forms such as `B-side` resemble tags, and multiword expressions are not entities.
_NON_ENTITY_KEY = re.compile(r"id|.*(form|lemma|gloss|translit|mseg|text|mwe)")
_MISC_SEPARATOR = re.compile(r"""[ ,;](?=\w++=[^"'])""")  # besides the standard |
_KEY = re.compile(r"\| *+([^|=\n]++)=")
_KEY_WITH_TAG = re.compile(r"\| *+([^|=]++)=(?=O *+\||[BIESLUM][-_]|[^|]*[-_][BS]\|)")

Layer = dict[int, list[Annotation]]
"""The annotations of one key or column, by sentence index."""


class WordRow(NamedTuple):
    """A row and its half-open word range, which is empty for an empty node."""

    start: int
    end: int
    line: int
    cells: list[str]


def select_layers(
    sentences: Sequence[Sequence[WordRow]], names: Sequence[str], source: Source
) -> dict[str, Layer]:
    """Return the layers that the options select, or else all that hold entities.

    Args:
        sentences: The rows of each sentence.
        names: The column names.
        source: The file and its options.

    Raises:
        GraphNerError: An option selects nothing, or no extra column has recognisable tags.
    """
    key = source.options.entity_key
    column = get_column_option(source, "tag", len(names))
    if column is not None and names[column] != "MISC":
        return {names[column]: _collect_column(sentences, column)}
    layers = _collect_misc(sentences, names.index("MISC"), source) if "MISC" in names else {}
    if column is None:
        for index, name in enumerate(names):
            is_selected = key is not None and key.casefold() == name.casefold()
            if name != "MISC" and (is_selected or _is_entity_column(sentences, index, name)):
                has_name_clash = name.casefold() in map(str.casefold, layers)
                layers[str(index + 1) if has_name_clash else name] = _collect_column(
                    sentences, index
                )
    selected_layers = {
        name: layers[name] for name in layers if key and name.casefold() == key.casefold()
    }
    if selected_layers:
        return selected_layers
    entity_layers = {
        name: layer for name, layer in layers.items() if _is_entity_layer(name, count_values(layer))
    }
    line = sentences[0][0].line
    if key is not None and entity_layers:
        cause = (
            f"--entity-key {key}: no such key or column. Entities are in {', '.join(entity_layers)}"
        )
        raise source.create_error(line, cause)
    extra_names = [name for name in names if name not in STANDARD_COLUMNS]
    if extra_names and not entity_layers and not any(map(ENTITY_NAME.fullmatch, extra_names)):
        cause = f"no entity tags were recognised in MISC or in column {', '.join(extra_names)}"
        raise source.create_error(line, f"{cause}. Choose the column with --tag-column N")
    return entity_layers


def _is_entity_column(sentences: Sequence[Sequence[WordRow]], column: int, name: str) -> bool:
    def iterate_values() -> Iterator[str]:
        return (row.cells[column] for rows in sentences for row in rows)

    # A standard column counts only if it has nothing but tags, so the scan usually stops at once.
    if name in STANDARD_COLUMNS and not all(
        value == "_" or parse_tag(value) for value in iterate_values()
    ):
        return False
    return _is_entity_layer(name, Counter(iterate_values()))


def _is_entity_layer(name: str, counts: Counter[str]) -> bool:
    name, values = name.lower(), counts.keys() - PLACEHOLDERS
    if not values or _NON_ENTITY_KEY.fullmatch(name):
        return False
    if _ENTITY_KEY.fullmatch(name):
        return True
    is_entity_name = name.endswith(":class") or ENTITY_NAME.fullmatch(name)
    if is_entity_name and any(map(NUMBERED_MENTION.fullmatch, values)):
        return True
    if is_entity_name and all(map(parse_tag, values)):
        return True
    if values == {OUTSIDE}:  # a split without entities
        return name not in ("upos", "xpos", "deprel")
    return has_entity_tags(counts) and not get_entity_types(values) <= CHUNK_TYPES


def count_values(layer: Layer) -> Counter[str]:
    """Return the number of occurrences of each value in `layer`."""
    return Counter(annotation.value for annotations in layer.values() for annotation in annotations)


def _collect_column(sentences: Sequence[Sequence[WordRow]], column: int) -> Layer:
    return {
        index: [
            Annotation(row.start, row.end, row.line, value)
            for row in rows
            if (value := row.cells[column]) not in PLACEHOLDERS
        ]
        for index, rows in enumerate(sentences)
    }


def _collect_misc(
    sentences: Sequence[Sequence[WordRow]], column: int, source: Source
) -> dict[str, Layer]:
    """Return a layer for each key that may hold entities. Values without a key belong to `MISC`."""
    cells = {row.cells[column] for rows in sentences for row in rows}
    text = _MISC_SEPARATOR.sub("|", "\n".join([f"|{cell}|" for cell in cells]))
    selected_key = (source.options.entity_key or "").casefold()
    keys = {key.casefold() for key in set(_KEY_WITH_TAG.findall(text))}
    keys |= {
        key
        for key in map(str.casefold, set(_KEY.findall(text)))
        if key == selected_key or _ENTITY_KEY.fullmatch(key) or ENTITY_NAME.fullmatch(key)
    }
    keys = {key for key in keys if key == selected_key or not _NON_ENTITY_KEY.fullmatch(key)}
    items = {
        cell: _parse_misc(misc, keys) for cell, misc in zip(cells, text.split("\n"), strict=True)
    }
    layers: dict[str, Layer] = defaultdict(lambda: defaultdict(list))
    spellings: dict[str, str] = {}
    for index, rows in enumerate(sentences):
        for start, end, line, row_cells in rows:
            for key, value in items[row_cells[column]]:
                annotations = layers[spellings.setdefault(key.casefold(), key)][index]
                is_same_row = annotations and annotations[-1].line == line
                if is_same_row and annotations[-1].value != value and parse_tag(value):
                    raise source.create_error(
                        line, f"key {key} has two values. Use one key per layer"
                    )
                annotations.append(Annotation(start, end, line, value))
    return dict(layers)


def _parse_misc(misc: str, keys: set[str]) -> list[tuple[str, str]]:
    """Return the values of the lower-case `keys`, and the values that have no key."""
    items = []
    for item in misc[1:-1].split("|"):
        key, separator, value = item.strip().partition("=")
        if separator and key.casefold() in keys and value not in PLACEHOLDERS:
            items.append((key, value))
        elif not separator and key not in PLACEHOLDERS:
            items.append(("MISC", key))
    return items
