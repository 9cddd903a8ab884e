"""How sure the segmenter is of each row's outline, which orders the worklist."""

from __future__ import annotations

from dataclasses import dataclass

from spicula.core.errors import InputError
from spicula.core.scan import Scan
from spicula.io.case import Case
from spicula.io.cohort import Cohort
from spicula.io.paths import existing
from spicula.io.table_cells import number_in
from spicula.workflows.jobs import outline_of
from spicula.workflows.runner.cohort import Workers, run_cases
from spicula.workflows.runner.job import Result


@dataclass(frozen=True)
class Rank:
    confidence: float | None = None
    problem: str | None = None

    @property
    def order(self) -> float:
        """Rows that failed, then the least confident, then those that have no confidence."""
        if self.problem:
            return -1
        return 2 if self.confidence is None else self.confidence


class Confidence:
    key = "confidence"

    def __call__(self, scan: Scan, case: Case) -> Result:
        return Result({"confidence": outline_of(scan, case).confidence})


def ranks_of(cohort: Cohort, jobs: int | None) -> list[Rank]:
    """A mask has the `confidence` that `segment` wrote; a click is outlined to learn its own."""
    stated = cohort.table.get("confidence", [None] * len(cohort.cases))
    ranks = [
        Rank(number_in(cell) if case.mask else None, case.problem or _absent_file(case))
        for case, cell in zip(cohort.cases, stated, strict=True)
    ]
    clicked = [row for row, case in enumerate(cohort.cases) if case.click and not case.mask]
    cases = [cohort.cases[row] for row in clicked]
    for at, result in run_cases(cases, Confidence(), Workers(jobs), "Outlining the clicks"):
        ranks[clicked[at]] = Rank(result.facts.get("confidence"), result.error)
    return ranks


def _absent_file(case: Case) -> str | None:
    try:
        for path in filter(None, (case.image, case.mask)):
            existing(path)
    except InputError as error:
        return str(error)
    return None
