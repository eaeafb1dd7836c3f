"""Pretrained word vectors from a text file or a spaCy package, memory-mapped from disk."""

import json
from abc import ABC, abstractmethod
from array import array
from collections.abc import Sequence
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from graph_ner.errors import GraphNerError
from graph_ner.utils.cache import DiskCache, create_array_cache
from graph_ner.utils.files import hash_files, read_lines
from graph_ner.utils.terminal import get_python_command

# GloVe's root mean square. Other vectors are scaled to it, so that one learning rate suits all.
TARGET_RMS = 0.35
_TABLE_CACHE = create_array_cache("vectors")
_WORD_CACHE = DiskCache[list[str]](
    "vectors",
    ".json",
    read=lambda path: json.loads(path.read_bytes()),
    write=lambda file, words: file.write(json.dumps(words).encode()),
)


class Vectors(ABC):
    """A read-only table of word vectors.

    Attributes:
        name: The path or package name that the user specified.
        source: The package name or absolute path that `load_vectors` loads them from.
        fingerprint: A hash of the files' content.
        table: [rows, size]. The unscaled vectors.
        lang: The language code, if the source states one.
    """

    name: str
    source: str
    fingerprint: str
    table: np.ndarray
    lang: str | None = None

    @abstractmethod
    def _get_row(self, word: str) -> int:
        """Return the row index of `word` in `table`, or -1."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle `source` and `fingerprint`, not the memory-mapped table."""
        return _restore_vectors, (self.source, self.fingerprint)

    @property
    def size(self) -> int:
        """The dimension of a vector."""
        return self.table.shape[1]

    @cached_property
    def _scale(self) -> float:
        return TARGET_RMS / (float(np.sqrt(np.mean(np.square(self.table[:20_000])))) or 1.0)

    def lookup(self, words: Sequence[str]) -> np.ndarray:
        """Return [words, size]: the vectors of `words`, scaled to `TARGET_RMS`.

        A missing word falls back to its lower-case form, and then to zeros.
        """
        get_row = self._get_row
        rows = np.array(
            [row if (row := get_row(word)) >= 0 else get_row(word.lower()) for word in words], int
        )
        return self.table[rows] * np.where(rows < 0, 0, self._scale).astype(np.float32)[:, None]


class TextVectors(Vectors):
    """Vectors from a GloVe, word2vec or fastText text file at `path`, cached by content hash."""

    def __init__(self, path: Path) -> None:
        self.name, self.fingerprint = str(path), hash_files(path)
        self.source = str(path.absolute())
        parse = cache(lambda: _read_text_vectors(path))
        self.table = _TABLE_CACHE.get_or_compute(self.fingerprint, lambda: parse()[1])
        words = _WORD_CACHE.get_or_compute(self.fingerprint, lambda: parse()[0])
        self._rows = {word: row for row, word in reversed(list(enumerate(words)))}

    def _get_row(self, word: str) -> int:
        return self._rows.get(word, -1)


class SpacyVectors(Vectors):
    """The vectors of a spaCy pipeline, read without loading the pipeline.

    Args:
        name: The package name or path that the user specified.
        directory: The pipeline's data directory, which contains `meta.json` and `vocab`.
    """

    def __init__(self, name: str, directory: Path) -> None:
        from spacy.strings import get_string_id
        from spacy.vectors import Vectors as SpacyVectorStore

        self.name, self._get_string_id = name, get_string_id
        self.source = str(Path(name).absolute()) if Path(name).is_dir() else name
        self.lang = json.loads((directory / "meta.json").read_bytes()).get("lang")
        vocab = directory / "vocab"
        if not (vocab / "vectors").is_file() or (vocab / "vectors").stat().st_size < 256:
            raise GraphNerError(f"--vectors {name}: this spaCy model has no word vectors")
        self.table = np.asarray(np.load(vocab / "vectors", mmap_mode="r"))
        self.fingerprint = hash_files(vocab / "vectors", vocab / "key2row")
        self._store = SpacyVectorStore().from_disk(vocab, exclude=["strings", "vectors"])
        self._store.data = self.table

    def _get_row(self, word: str) -> int:
        return self._store.key2row.get(
            self._get_string_id(word.encode(errors="replace").decode()), -1
        )

    def lookup(self, words: Sequence[str]) -> np.ndarray:
        if self._store.mode == "floret":  # subword vectors, so no word is out of vocabulary
            return self._store.get_batch(words) * np.float32(self._scale)
        return super().lookup(words)


def find_default_vectors(lang: str) -> str:
    """Return the name of the installed large spaCy model for `lang`, or "none"."""
    names = [f"{lang}_core_web_lg", f"{lang}_core_news_lg"]
    return next((name for name in names if name.isidentifier() and find_spec(name)), "none")


def load_vectors(name: str) -> Vectors | None:
    """Load word vectors.

    Args:
        name: A text file, a spaCy package name, a spaCy pipeline directory, or "none".

    Returns:
        The vectors, or None if `name` is "none".

    Raises:
        GraphNerError: The source does not exist, is malformed or has no vectors.
    """
    path = Path(name)
    if name == "none":
        return None
    if path.is_file():
        return TextVectors(path)
    # The package is located but not imported, because `name` may come from an untrusted run.
    package = find_spec(name) if name.isidentifier() and not path.is_dir() else None
    if package and package.origin:
        path = Path(package.origin).parent
    if path.is_dir():
        for vocab in (path / "vocab", *sorted(path.glob("*/vocab"))):
            if vocab.is_dir() and (vocab.parent / "meta.json").is_file():
                return SpacyVectors(name, vocab.parent)
        raise GraphNerError(f"vectors {name}: neither a text file of vectors nor a spaCy model")
    if "_core_" in name and name.isidentifier():
        raise GraphNerError(
            f"vectors {name}: this spaCy model is not installed. "
            f"Install it with: {get_python_command()} -m spacy download {name}"
        )
    raise GraphNerError(f"vectors {name}: no such file or spaCy package")


def _restore_vectors(source: str, expected_fingerprint: str) -> Vectors:
    vectors = load_vectors(source)
    if vectors is None or vectors.fingerprint != expected_fingerprint:
        raise GraphNerError(f"{source} differs from the vectors that were pickled")
    return vectors


def _read_text_vectors(path: Path) -> tuple[list[str], np.ndarray]:
    """Return the words of the file at `path`, and their vectors as [words, size]."""
    if path.suffix in (".bin", ".gz", ".zip"):
        raise GraphNerError(f"{path}: vectors must be an uncompressed text file (.txt or .vec)")
    words: list[str] = []
    values = array("f")
    size = declared_count = 0
    for line_number, line in read_lines(path):
        line = line.replace("\t", " ").rstrip(" ")
        if not line:
            continue
        if not size:
            fields = line.split()
            if len(fields) == 2 and all(field.isdecimal() for field in fields):
                declared_count, size = map(int, fields)
                continue
            size = next(
                (
                    index
                    for index, field in enumerate(reversed(fields[1:]))
                    if not _is_number(field)
                ),
                len(fields) - 1,
            )
        word, *fields = line.rsplit(" ", size)  # from the right, since a word may contain spaces
        try:
            vector = np.array(fields, dtype=np.float32)
        except ValueError:
            vector = np.empty(0, dtype=np.float32)
        has_extra_value = " " in word and "." in word and _is_number(word.rpartition(" ")[2])
        if not size or len(vector) != size or has_extra_value or not np.isfinite(vector).all():
            raise GraphNerError(
                f"{path}:{line_number}: expected a word and {size or 'some'} numbers, "
                f"found {line[:40]!r}"
            )
        words.append(word)
        values.frombytes(vector.tobytes())
    if not words or len(words) < declared_count:
        raise GraphNerError(
            f"{path}: contains {len(words):,} vectors"
            + (
                f" but its header declares {declared_count:,}. Is it truncated?"
                if declared_count
                else ""
            )
        )
    return words, np.frombuffer(values, dtype=np.float32).reshape(-1, size)


def _is_number(field: str) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True
