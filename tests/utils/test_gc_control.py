import gc
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from graph_ner.utils.gc_control import pause_gc


class Cycle:
    def __init__(self):
        self.reference = self


@pytest.fixture(autouse=True)
def restore_interpreter_state():
    switch_interval = sys.getswitchinterval()
    gc.collect(0)
    yield
    sys.setswitchinterval(switch_interval)
    gc.enable()


@pytest.mark.parametrize("was_enabled", [True, False])
def test_previous_state_is_restored_after_an_error(was_enabled):
    if not was_enabled:
        gc.disable()
    with pytest.raises(KeyError), pause_gc():
        with pause_gc():
            pass
        assert not gc.isenabled()
        raise KeyError
    assert gc.isenabled() == was_enabled


def test_pause_that_ends_during_another_threads_check_leaves_collection_enabled(monkeypatch):
    first = pause_gc()
    first.__enter__()

    def end_first_pause():
        first.__exit__(None, None, None)
        return False  # the state that was read just before

    with monkeypatch.context() as patch:
        patch.setattr(gc, "get_count", lambda: (0, 0, 0))
        patch.setattr(gc, "isenabled", end_first_pause)
        with pause_gc():
            pass
    assert gc.isenabled()


def test_continuously_overlapping_calls_do_not_starve_collection():
    current = pause_gc()
    current.__enter__()
    cycle_ref = weakref.ref(Cycle())
    for _ in range(10 * gc.get_threshold()[0]):
        Cycle()
        previous, current = current, pause_gc()
        current.__enter__()
        previous.__exit__(None, None, None)
    is_collected = cycle_ref() is None
    current.__exit__(None, None, None)
    assert is_collected


def test_collection_is_enabled_after_concurrent_calls():
    sys.setswitchinterval(1e-6)
    create_cycle = pause_gc()(Cycle)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: [create_cycle() for _ in range(1000)], range(8)))
    assert gc.isenabled()
