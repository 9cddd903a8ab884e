"""What the runner needs of a job, and how a job is run on the nodules of one scan."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from spicula.core.errors import InputError
from spicula.core.geometry import Array
from spicula.core.scan import Scan
from spicula.io.case import Case


@dataclass(frozen=True)
class Result:
    """One row's outcome. `facts` are JSON values; bulk goes in `arrays`."""

    facts: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, Array] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    error: str | None = None


class Job(Protocol):
    """Picklable work on one nodule. `key` must change whenever the result could."""

    @property
    def key(self) -> str: ...

    def __call__(self, scan: Scan, case: Case) -> Result: ...


def run_on_scan(job: Job, cases: Sequence[Case]) -> Iterator[Result]:
    """The result of each case in turn. They share one scan, which is opened once."""
    from spicula.io.scans import read_scan

    try:
        scan = read_scan(cases[0].image, series=cases[0].series)
    except Exception as error:
        yield from [_failure(error)] * len(cases)
        return
    for case in cases:
        try:
            yield job(scan, case)
        except Exception as error:
            yield _failure(error)


def _failure(error: Exception) -> Result:
    if isinstance(error, InputError | OSError):
        return Result(error=str(error))
    return Result(error=f"Spicula failed on this row; please report it: {error!r}")
