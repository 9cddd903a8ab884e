"""One reader's blinded scores of a cohort, from 1 (benign) to 5 (malignant)."""

from __future__ import annotations

import hashlib
import re
from functools import lru_cache

import pandas as pd

from spicula.core.errors import InputError
from spicula.core.geometry import Point, Volume
from spicula.core.scan import Scan
from spicula.io.masks import read_mask
from spicula.io.tables import read_table, write_table
from spicula.segmentation.click import check_inside
from spicula.workflows.review.source import Source

_COLUMNS = ["id", "reader", "score"]
SCORES = range(1, 6)


class Reading:
    """Cases are numbered by their place in this reader's order, which the name seeds."""

    def __init__(self, source: Source, reader: str) -> None:
        if not re.fullmatch(r"\w[\w .-]{0,59}", reader) or reader != reader.strip():
            raise InputError(
                f"The reader's name {reader!r} cannot be part of a file name. "
                "Use up to 60 letters, digits, spaces, dots and hyphens."
            )
        cases = source.cohort.cases
        rows = [row for row, case in enumerate(cases) if case.mask or case.click]
        if not rows:
            raise InputError(
                "A reading needs a cohort table with a mask or a click for each nodule. "
                "Mark the nodules with `spicula view` first, then read the reviewed table."
            )
        self.source, self.reader = source, reader
        self.path = source.folder / f"{source.stem}.reader-{reader}.csv"
        # Sorting by a hash keeps the order of the others when rows are added, moved or removed.
        self._rows = sorted(
            rows, key=lambda row: hashlib.sha256(f"{reader}/{cases[row].id}".encode()).digest()
        )
        self.cases = [cases[row] for row in self._rows]
        self._open = lru_cache(2)(source.scan_of)
        self._answers()

    def scores(self) -> list[int | None]:
        answers = self._answers()
        return [answers.get(case.id) for case in self.cases]

    def scan(self, number: int) -> Scan:
        return self._open(self._rows[number])

    def nodule(self, number: int) -> Volume | Point:
        """The row's mask or, without one, its click."""
        case, scan = self.cases[number], self.scan(number)
        if case.mask:
            return read_mask(case.mask, scan, segment=case.segment)[0]
        assert case.click
        check_inside(scan, case.click)
        return case.click

    def answer(self, number: int, score: int) -> None:
        answers = self._answers() | {self.cases[number].id: score}
        rows = [(name, self.reader, value) for name, value in answers.items()]
        write_table(pd.DataFrame(rows, columns=_COLUMNS), self.path)

    def _answers(self) -> dict[str, int]:
        """Read afresh each time, so that a second window cannot undo the first one's answers."""
        if not self.path.exists():
            return {}
        table = read_table(self.path)
        if list(table) != _COLUMNS or not table["score"].isin(SCORES).all():
            raise InputError(
                f"{self.path} is not a table of id, reader and a score from 1 to 5. "
                "Mend it, or move it away to read afresh."
            )
        return dict(zip(table["id"], table["score"].astype(int).tolist(), strict=True))
