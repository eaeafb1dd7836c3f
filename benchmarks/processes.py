"""Wall-clock time and peak memory of a new, single-threaded Python process."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

MODE_PREFIX: list[object] = ["-m", "graph_ner", "--mode"]
"""The interpreter arguments that precede the name of a mode."""
SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"
)


class ProcessMeasurement(NamedTuple):
    """The cost and the outcome of one process.

    Attributes:
        seconds: Wall-clock time, including start-up.
        peak_megabytes: The maximum resident set size. A child inherits its parent's as the initial
            value, so the parent should hold little memory.
        exit_code: Negative if a signal ended the process.
        stderr: Its error output.
    """

    seconds: float
    peak_megabytes: float
    exit_code: int
    stderr: str


def measure_process(
    arguments: Sequence[object], resource_limits: Mapping[int, int] | None = None
) -> ProcessMeasurement:
    """Run Python on one thread, and discard its standard output.

    Args:
        arguments: The interpreter's arguments; each is converted with `str`.
        resource_limits: The soft and hard limit for each `resource.RLIMIT_*` constant.
    """

    def set_resource_limits() -> None:
        for resource_id, limit in (resource_limits or {}).items():
            resource.setrlimit(resource_id, (limit, limit))

    start_time = time.perf_counter()
    with tempfile.TemporaryFile("w+") as stderr:
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            stdout=subprocess.DEVNULL,
            stderr=stderr,
            env=os.environ | SINGLE_THREAD_ENVIRONMENT,
            preexec_fn=set_resource_limits,
        )
        _, wait_status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(wait_status)
        seconds = time.perf_counter() - start_time
        stderr.seek(0)
        return ProcessMeasurement(
            seconds, usage.ru_maxrss / 1024, process.returncode, stderr.read()
        )


def measure_successful_process(arguments: Sequence[object]) -> ProcessMeasurement:
    """As `measure_process`, but raise `SystemExit` if the process run with `arguments` fails."""
    measurement = measure_process(arguments)
    if measurement.exit_code:
        raise SystemExit(f"{' '.join(map(str, arguments))} failed:\n{measurement.stderr}")
    return measurement
