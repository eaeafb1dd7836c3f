"""A thread-safe pause in Python's garbage collection."""

import gc
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_pause_lock = threading.Lock()
"""Held by the one call that disabled collection and will enable it again."""


@contextmanager
def pause_gc() -> Iterator[None]:
    """Pause collection for work that allocates long-lived objects, such as reading a corpus.

    A pause ends with the call that began it. Nested and concurrent calls do not extend it, and
    no pause begins while a collection is due, so overlapping calls cannot starve the collector.
    """
    lock = _pause_lock
    is_collection_due = gc.get_count()[0] > gc.get_threshold()[0]
    if is_collection_due or not gc.isenabled() or not lock.acquire(blocking=False):
        yield
        return
    try:
        gc.disable()
        yield
    finally:
        gc.enable()
        lock.release()


def _end_inherited_pause() -> None:
    """End a pause in a forked child, where the thread that holds `_pause_lock` may not exist."""
    global _pause_lock
    if _pause_lock.locked():
        _pause_lock = threading.Lock()
        gc.enable()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_end_inherited_pause)
