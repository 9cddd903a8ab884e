"""Sharing a cohort out among workers, scan by scan."""

from __future__ import annotations

import os
import queue
import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

from spicula.core.errors import InputError
from spicula.io.case import Case
from spicula.workflows.progress import progress_bar
from spicula.workflows.runner import TIMEOUT_S
from spicula.workflows.runner.cache import Cache
from spicula.workflows.runner.job import Job, Result
from spicula.workflows.runner.worker import Worker

# Row numbers and the cases on them, which share a scan.
Group = tuple[list[int], list[Case]]


@dataclass(frozen=True)
class Workers:
    """`jobs` processes here (default: one a core), or a Dask scheduler's; and a row's time."""

    jobs: int | None = None
    scheduler: str | None = None
    timeout_s: float = TIMEOUT_S

    def __post_init__(self) -> None:
        if (self.jobs is not None and self.jobs < 1) or not self.timeout_s > 0:
            raise InputError("The number of jobs and the timeout must be above 0.")


def run_cases(
    cases: Sequence[Case], job: Job, workers: Workers, title: str
) -> Iterator[tuple[int, Result]]:
    """Each row's number and result, as they finish, from the cache where it has them."""
    cache = Cache(job)
    entries = [None if case.problem else cache.entry(case) for case in cases]
    groups: dict[object, Group] = {}
    with progress_bar(title, len(cases)) as advance:
        for row, (case, entry) in enumerate(zip(cases, entries, strict=True)):
            known = Result(error=case.problem) if case.problem else entry and cache.load(entry)
            if known:
                advance()
                yield row, known
            else:
                rows, members = groups.setdefault((case.image, case.series), ([], []))
                rows.append(row)
                members.append(case)
        with closing(_computed(list(groups.values()), job, workers)) as results:
            for row, result in results:
                if not result.error and (entry := entries[row]):
                    cache.store(entry, result)
                advance()
                yield row, result


def _computed(groups: list[Group], job: Job, workers: Workers) -> Generator[tuple[int, Result]]:
    if workers.scheduler:
        from spicula.workflows.runner.cluster import on_cluster

        yield from on_cluster(groups, job, workers.scheduler, workers.timeout_s)
        return
    waiting: queue.SimpleQueue[Group | None] = queue.SimpleQueue()
    finished: queue.SimpleQueue[tuple[int, Result] | Exception] = queue.SimpleQueue()
    crew = [Worker(speaks=n == 0) for n in range(min(workers.jobs or _cores(), len(groups)))]
    for group in [*groups, *[None] * len(crew)]:
        waiting.put(group)

    def keep(worker: Worker) -> None:
        try:
            for rows, cases in iter(waiting.get, None):
                for pair in zip(rows, worker.run(job, cases, workers.timeout_s), strict=False):
                    finished.put(pair)
        except Exception as error:
            finished.put(error)

    for worker in crew:
        threading.Thread(target=keep, args=(worker,), daemon=True).start()
    try:
        for _ in range(sum(len(rows) for rows, _ in groups)):
            if isinstance(outcome := finished.get(), Exception):
                raise outcome
            yield outcome
    finally:
        for worker in crew:
            worker.close()


def _cores() -> int:
    """Those that this process may use: under SLURM, fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
