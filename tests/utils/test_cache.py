import os
import stat
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from graph_ner.utils.cache import DiskCache, create_array_cache, get_cache_directory, hash_key

BYTES_CACHE = DiskCache("bytes", ".bin", Path.read_bytes, lambda file, value: file.write(value))


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPH_NER_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_environment_variable_overrides_the_default_directory(cache_directory, monkeypatch):
    assert get_cache_directory() == cache_directory
    monkeypatch.setenv("GRAPH_NER_CACHE", "")
    assert "graph-ner" in get_cache_directory().parts


def test_hash_depends_on_the_values_and_structure_of_the_key():
    keys = [("ab", "c"), ("a", "bc"), ("1",), (1,), ("é",), ("\ud800",)]
    assert len(set(map(hash_key, keys))) == len(keys)
    assert hash_key(tuple("ab")) == hash_key(("a", "b"))


def test_each_entry_is_computed_once():
    compute = Mock(side_effect=[b"first", b"second"])
    values = [BYTES_CACHE.get_or_compute(name, compute) for name in "abab"]
    assert (values, compute.call_count) == ([b"first", b"second"] * 2, 2)


def test_cached_array_is_read_only():
    cache = create_array_cache("arrays")
    cache.get_or_compute("a", lambda: np.arange(3))
    cached = cache.get_or_compute("a", Mock(side_effect=AssertionError))
    assert (cached.tolist(), cached.flags.writeable) == ([0, 1, 2], False)


@pytest.mark.parametrize("byte_count", [0, 20, -8], ids=["empty", "in-header", "in-data"])
def test_truncated_entry_is_recomputed_and_replaced(cache_directory, byte_count):
    cache, path = create_array_cache("arrays"), cache_directory / "arrays" / "a.npy"
    cache.get_or_compute("a", lambda: np.zeros(3))
    path.write_bytes(path.read_bytes()[:byte_count])
    assert cache.get_or_compute("a", lambda: np.ones(3)).tolist() == [1, 1, 1]
    assert np.load(path).tolist() == [1, 1, 1]


def test_value_is_returned_if_the_directory_cannot_be_created(cache_directory):
    cache_directory.touch()
    assert BYTES_CACHE.get_or_compute("a", lambda: b"value") == b"value"


def test_failed_write_leaves_no_file(cache_directory):
    cache = replace(BYTES_CACHE, write=Mock(side_effect=OSError("no space left")))
    assert cache.get_or_compute("a", lambda: b"value") == b"value"
    assert list((cache_directory / "bytes").iterdir()) == []


def test_error_in_compute_is_propagated():
    with pytest.raises(ValueError, match="invalid corpus"):
        BYTES_CACHE.get_or_compute("a", Mock(side_effect=ValueError("invalid corpus")))


@pytest.mark.parametrize(("max_bytes", "expected"), [(None, "abc"), (20, "bc"), (19, "c")])
def test_oldest_entries_are_evicted_above_max_bytes(cache_directory, max_bytes, expected):
    directory = cache_directory / "bytes"
    for timestamp, name in enumerate("ab"):
        BYTES_CACHE.get_or_compute(name, lambda: bytes(10))
        os.utime(directory / f"{name}.bin", (timestamp, timestamp))
    replace(BYTES_CACHE, max_bytes=max_bytes).get_or_compute("c", lambda: bytes(10))
    assert sorted(path.stem for path in directory.iterdir()) == list(expected)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_namespace_directory_is_private(cache_directory):
    BYTES_CACHE.get_or_compute("a", lambda: b"value")
    assert stat.S_IMODE((cache_directory / "bytes").stat().st_mode) == 0o700
