"""Runs jobs in separate worker processes, so that a crash fails only one job."""

import os
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import TypeVar

import joblib
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from graph_ner.utils.workers import create_worker_pool, describe_crash

Job = TypeVar("Job")


def compute_threads_per_job(process_count: int) -> int:
    """Divide the physical cores among `process_count` workers, capped by `OMP_NUM_THREADS`."""
    core_count = max(1, joblib.cpu_count(only_physical_cores=True) // max(1, process_count))
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(core_count, int(limit) or core_count) if limit.isdecimal() else core_count


def run_jobs(
    run_job: Callable[[Job, int], str | None],
    jobs: Sequence[Job],
    process_count: int,
    on_start: Callable[[Job], None],
) -> Generator[tuple[Job, str | None], None, None]:
    """Run `jobs`, and yield each on completion with its error message, or None on success.

    Args:
        run_job: Takes a job and a thread count, and returns an error message or None.
        jobs: The jobs, in the order in which they start.
        process_count: The maximum number of workers; 0 runs the jobs in this process.
        on_start: Called in this process before each job starts.
    """
    process_count = min(process_count, len(jobs))
    thread_count = compute_threads_per_job(process_count)
    if not process_count:
        for job in jobs:
            on_start(job)
            yield job, run_job(job, thread_count)
        return
    # One pool per process: `joblib.Parallel` aborts all its jobs when one worker dies.
    idle = [create_worker_pool(1) for _ in range(process_count)]
    pending = deque(jobs)
    running: dict[Future, tuple[Job, ProcessPoolExecutor]] = {}
    try:
        while pending or running:
            while pending and idle:
                job, worker = pending.popleft(), idle.pop()
                on_start(job)
                running[worker.submit(run_job, job, thread_count)] = job, worker
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job, worker = running.pop(future)
                try:
                    error_message = future.result()
                except BrokenProcessPool as error:
                    error_message, worker = describe_crash(error, "--jobs"), create_worker_pool(1)
                finally:
                    idle.append(worker)
                yield job, error_message
    finally:
        for worker in (*idle, *(worker for _, worker in running.values())):
            worker.shutdown(kill_workers=True)
