"""The disk cache for sentences that are slow to read or parse."""

import json
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import xxhash

from graph_ner.sentence import Sentence, TeacherSentence
from graph_ner.spans import ScoredSpan, Span
from graph_ner.trees.tree import Tree
from graph_ner.utils.cache import DiskCache, hash_key

MAX_CACHE_BYTES = 1 << 30


def load_or_prepare_sentences(key: object, prepare: Callable[[], list[Sentence]]) -> list[Sentence]:
    """Return the cached sentences for `key`. A missing or corrupt entry is recomputed.

    Args:
        key: Plain data that includes everything on which the result depends.
        prepare: Computes the sentences on a cache miss.
    """
    cache = DiskCache("sentences", ".json", _read_entry, _write_entry, MAX_CACHE_BYTES)
    return cache.get_or_compute(hash_key(key), prepare)


def _read_entry(path: Path) -> list[Sentence]:
    checksum, _, content = path.read_bytes().partition(b"\n")
    if checksum != _compute_checksum(content):
        raise ValueError(f"{path}: the checksum does not match")
    return decode_sentences(content)


def _write_entry(file: BinaryIO, sentences: list[Sentence]) -> None:
    content = encode_sentences(sentences)
    file.write(_compute_checksum(content) + b"\n" + content)


def _compute_checksum(content: bytes) -> bytes:
    """Hash `content` and this module's source, which invalidates entries of another layout."""
    return xxhash.xxh3_128_hexdigest(Path(__file__).read_bytes() + content).encode()


def encode_sentences(sentences: Sequence[Sentence]) -> bytes:
    """Return `sentences` as JSON, with each distinct token, tag and span stored once."""
    table: dict[Hashable, int] = {}

    def index_values(values: Iterable[Hashable]) -> list[int]:
        return [table.setdefault(value, len(table)) for value in values]

    rows = [
        (
            [
                index_values(group)
                for group in (
                    sentence.tokens,
                    sentence.entities,
                    sentence.unaligned,
                    *(sentence.tree or ()),
                )
            ],
            (sentence.document, sentence.position, sentence.text, sentence.origin),
            (sentence.probabilities, sentence.unannotated_types)
            if isinstance(sentence, TeacherSentence)
            else None,
        )
        for sentence in sentences
    ]
    return json.dumps([list(table), rows], separators=(",", ":")).encode()


def decode_sentences(content: bytes) -> list[Sentence]:
    """The inverse of `encode_sentences`. Equal tokens, tags and spans share one object."""
    values, rows = json.loads(content)
    table: list[Any] = [Span(*value) if isinstance(value, list) else value for value in values]
    sentences: list[Sentence] = []
    for groups, (document, position, text, origin), teacher_fields in rows:
        tokens, entities, unaligned, *tree_fields = [
            tuple([table[i] for i in group]) for group in groups
        ]
        tree = Tree(*tree_fields) if tree_fields else None
        fields = tokens, entities, tree, document, position, text, unaligned, origin
        if teacher_fields is None:
            sentences.append(Sentence(*fields))
            continue
        spans, types = teacher_fields
        probabilities = None if spans is None else tuple([ScoredSpan(*span) for span in spans])
        sentences.append(TeacherSentence(*fields, probabilities, tuple(types)))
    return sentences
