"""CPU time of this process, the same for Spicula and, in their own environments, for the peers."""

import statistics
import time
from collections.abc import Callable, Sequence


def cpu_seconds(job: Callable[[], object], repeats: int = 5) -> float:
    """The median of several calls, after one that is not timed."""
    job()
    return statistics.median(_timed(job) for _ in range(repeats))


def mean_cpu_seconds(job: Callable[..., object], cases: Sequence[Sequence[object]]) -> float:
    """The mean over the arguments of each case, after one call that is not timed."""
    job(*cases[0])
    return statistics.mean(_timed(job, *case) for case in cases)


def _timed(job: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    job(*arguments)
    return time.process_time() - start
