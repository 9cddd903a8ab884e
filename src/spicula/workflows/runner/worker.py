"""A worker process, and its keeper in the process that needs the results.

A worker is a fresh interpreter, so a user's script needs no `__main__` guard, and it reports row
by row, so a crash or a hang is known to be that row's.
"""

from __future__ import annotations

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress

from spicula.io.case import Case
from spicula.workflows.compiling import announce_compiling
from spicula.workflows.runner.job import Job, Result, run_on_scan

_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
)


class Worker:
    """Keeps one process, started when first needed and again after it has died."""

    def __init__(self, *, speaks: bool = False) -> None:
        self._speaks = speaks
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False

    def run(self, job: Job, cases: Sequence[Case], timeout_s: float) -> Iterator[Result]:
        """The results of the cases of one scan, in order."""
        done = 0
        while done < len(cases) and not self._closed:
            process = self._process = self._process or self._start()
            assert process.stdin and process.stdout
            expired = threading.Event()
            try:
                pickle.dump((job, cases[done:]), process.stdin)
                process.stdin.flush()
                while done < len(cases):
                    result = _next_result(process, timeout_s, expired)
                    done += 1
                    yield result
            except (EOFError, OSError, pickle.UnpicklingError):
                self._stop()
                done += 1
                yield Result(error=_cause(process.returncode, timeout_s, expired.is_set()))

    def close(self) -> None:
        """Safe from another thread: a `run` in progress ends."""
        self._closed = True
        if process := self._process:
            process.kill()
            process.wait()

    def _start(self) -> subprocess.Popen[bytes]:
        path = os.pathsep.join(entry for entry in sys.path if entry)
        environment = os.environ | dict.fromkeys(_THREAD_LIMITS, "1") | {"PYTHONPATH": path}
        command = [sys.executable, "-P", "-m", __name__, *(["speak"] if self._speaks else [])]
        pipe = subprocess.PIPE
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment)

    def _stop(self) -> None:
        if self._process:
            with suppress(OSError), self._process:
                self._process.kill()
            self._process.wait()
        self._process = None


def _next_result(
    process: subprocess.Popen[bytes], timeout_s: float, expired: threading.Event
) -> Result:
    def expire() -> None:
        expired.set()
        process.kill()

    timer = threading.Timer(timeout_s, expire)
    timer.start()
    try:
        assert process.stdout
        result: Result = pickle.load(process.stdout)
    finally:
        timer.cancel()
    return result


def _cause(status: int, timeout_s: float, expired: bool) -> str:
    if expired:
        return f"No result after {timeout_s:g} s. Check this row's files, or raise --timeout."
    return (
        f"The worker crashed on this row (status {status}). Check its files; if memory ran out, "
        "run again with fewer --jobs."
    )


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(50_000)  # as in the command: a worker starts by loading libraries
    # Libraries may print; keep that out of the stream of results.
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    if "speak" in sys.argv:
        announce_compiling()
    with suppress(EOFError, BrokenPipeError):
        while True:
            for result in run_on_scan(*pickle.load(sys.stdin.buffer)):
                pickle.dump(result, results)
                results.flush()


if __name__ == "__main__":
    _serve()
    os._exit(0)  # there may be no reader left to flush to
