"""The same workers, kept by the threads of a Dask cluster."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from spicula.core.errors import InputError, missing_extra
from spicula.io.case import Case
from spicula.workflows.runner.job import Job, Result
from spicula.workflows.runner.worker import Worker

if TYPE_CHECKING:
    from spicula.workflows.runner.cohort import Group

_CONNECT_TIMEOUT_S = 10
_thread = threading.local()


def on_cluster(
    groups: list[Group], job: Job, scheduler: str, timeout_s: float
) -> Iterator[tuple[int, Result]]:
    """Dask gives the scans of a lost machine to another; a `Worker` contains a row's own faults."""
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise missing_extra("cluster", "--scheduler") from None
    try:
        client = Client(scheduler, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler}. Start one with `dask scheduler`, and give "
            "the address that it prints."
        ) from error
    with client:
        rows_of = {
            client.submit(_run_group, job, cases, timeout_s, pure=False): rows
            for rows, cases in groups
        }
        for future in as_completed(rows_of, loop=client.loop):
            rows = rows_of.pop(future)
            try:
                results = future.result()
            except Exception as error:
                results = [Result(error=f"The cluster could not run this row: {error}")] * len(rows)
            future.release()
            yield from zip(rows, results, strict=True)


def _run_group(job: Job, cases: Sequence[Case], timeout_s: float) -> list[Result]:
    if not hasattr(_thread, "worker"):
        _thread.worker = Worker()
    return list(_thread.worker.run(job, cases, timeout_s))
