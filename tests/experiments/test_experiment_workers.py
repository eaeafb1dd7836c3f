import os

import pytest

from graph_ner.experiments import workers


def test_worker_crash_fails_only_its_job():
    def run_job(job, thread_count):
        if job == "crash":
            os._exit(7)
        return "rejected" if job == "bad" else None

    jobs, started = ["crash", "good", "bad", "last"], []
    assert dict(workers.run_jobs(run_job, jobs, 2, started.append)) == {
        "crash": "the worker process crashed: EXIT(7)",
        "good": None,
        "bad": "rejected",
        "last": None,
    }
    assert started == jobs


@pytest.mark.parametrize(
    ("limit", "process_count", "expected"),
    [("", 1, 8), ("", 3, 2), ("", 20, 1), ("1", 2, 1), ("6", 2, 4)],
)
def test_cores_are_divided_among_workers(monkeypatch, limit, process_count, expected):
    monkeypatch.setattr(workers.joblib, "cpu_count", lambda **_: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    assert workers.compute_threads_per_job(process_count) == expected
