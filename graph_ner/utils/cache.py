"""The disk cache for results that are slow to compute. Any entry may be deleted at any time."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Generic, TypeVar

import numpy as np
import platformdirs
import xxhash

from graph_ner.errors import GraphNerError
from graph_ner.utils.files import write_atomically

Value = TypeVar("Value")


def get_cache_directory() -> Path:
    """Return `GRAPH_NER_CACHE`, or else the user's cache directory."""
    return Path(os.environ.get("GRAPH_NER_CACHE") or platformdirs.user_cache_dir("graph-ner"))


def hash_key(key: object) -> str:
    """Return an entry name for `key`: plain data that holds all that the value depends on."""
    return xxhash.xxh3_128_hexdigest(ascii(key).encode())


@dataclass(frozen=True)
class DiskCache(Generic[Value]):
    """Values of one type, stored one to a file.

    Attributes:
        namespace: The subdirectory of the cache directory.
        suffix: The suffix of each file.
        read: Loads a file. It raises `OSError`, `ValueError` or `EOFError` for a damaged one.
        write: Writes a value to an open file.
        max_bytes: The total size above which the oldest entries are deleted; None for no limit.
    """

    namespace: str
    suffix: str
    read: Callable[[Path], Value]
    write: Callable[[BinaryIO, Value], object]
    max_bytes: int | None = None

    def get_or_compute(self, name: str, compute: Callable[[], Value]) -> Value:
        """Return the entry `name`. If it is missing or damaged, store the result of `compute`."""
        path = get_cache_directory() / self.namespace / f"{name}{self.suffix}"
        with suppress(OSError, ValueError, EOFError):
            return self.read(path)
        value = compute()
        with suppress(OSError, GraphNerError):  # a read-only cache only costs time
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # corpora may be private
            with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
                self.write(file, value)
            self._evict_oldest(path.parent)
        return value

    def _evict_oldest(self, directory: Path) -> None:
        if self.max_bytes is None:
            return
        total_bytes = 0
        for path in sorted(
            directory.glob(f"*{self.suffix}"), key=lambda entry: -entry.stat().st_mtime
        ):
            total_bytes += path.stat().st_size
            if total_bytes > self.max_bytes:
                path.unlink()


def create_array_cache(namespace: str, max_bytes: int | None = None) -> DiskCache[np.ndarray]:
    """Return a cache of arrays in `namespace`, which are memory-mapped when they are read."""
    return DiskCache(
        namespace, ".npy", lambda path: np.asarray(np.load(path, mmap_mode="r")), np.save, max_bytes
    )
