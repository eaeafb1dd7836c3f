"""Worker processes that do not outlive their parent."""

import os
import re
import signal
import threading
import time
import warnings

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor


def create_worker_pool(process_count: int) -> ProcessPoolExecutor:
    """Return a pool of `process_count` workers. A caller's script needs no `__main__` guard."""
    # Loky replaces a worker whose memory has grown, as it does from a small model to a large one.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    return ProcessPoolExecutor(
        process_count, initializer=_initialize_worker, initargs=(os.getpid(),)
    )


def describe_crash(error: BrokenProcessPool, flag: str) -> str:
    """Return the message for `error`. `flag` is the option that sets the number of workers."""
    match = re.search(r"exit codes of the workers are \{(.+?)\}", str(error))
    exit_code = match[1] if match else "unknown exit code"
    hint = f". It may have run out of memory: reduce {flag}" if "SIGKILL" in exit_code else ""
    return f"the worker process crashed: {exit_code}{hint}"


def _initialize_worker(parent_pid: int) -> None:
    """Make this worker exit when its parent is killed. The parent handles SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(1)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch_parent, daemon=True).start()
