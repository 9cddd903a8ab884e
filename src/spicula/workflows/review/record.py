"""The stored form of a review: `review.json`, from which the reviewed table is made."""

from __future__ import annotations

import hashlib
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from spicula.core.errors import InputError
from spicula.core.files import atomic
from spicula.core.geometry import Point
from spicula.core.version import VERSION
from spicula.io.tables import write_table

Verdict = Literal["accepted", "rejected"]


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Step(_Stored):
    """A nodule's state after one step. Without `mask` it is as the cohort's table gives it."""

    mask: str | None = Field(default=None, pattern=r"^[\w.-]+\.nii\.gz$")
    method: str = "given"
    confidence: float | None = None
    warnings: tuple[str, ...] = ()
    click: Point | None = None
    # Whether the outline is no longer the one that the cohort's table describes.
    redrawn: bool = False
    verdict: Verdict | None = None


class Entry(_Stored):
    """A row of the cohort or, if `id` differs from `row`, a further nodule on that row's scan.

    `location` is where the row said its nodule was. `cells` are the label and facts typed in.
    """

    id: str
    row: str
    location: str
    steps: tuple[Step, ...] = ()
    cells: dict[str, str] = {}

    @property
    def now(self) -> Step:
        return self.steps[-1] if self.steps else Step()

    @property
    def added(self) -> bool:
        return self.id != self.row


class Record(_Stored):
    """`tables` are digests of the last table and, lest writing it was cut short, the one before."""

    format_version: Literal[1] = 1
    entries: list[Entry] = []
    tables: list[str] = []


class Store:
    """`<stem>.reviewed.csv`, and the folder `<stem>.reviewed` with the record and the masks."""

    def __init__(self, folder: Path, stem: str) -> None:
        self.table = folder / f"{stem}.reviewed.csv"
        self.masks = folder / f"{stem}.reviewed"
        self.path = self.masks / "review.json"
        self.record = self._read()
        self._check_table()

    def save(self, entries: Sequence[Entry], table: pd.DataFrame) -> None:
        """The record goes first: the table can always be made again from it."""
        if self._read() != self.record:
            raise InputError(
                f"{self.path} was changed by another viewer. Close one of them and start again."
            )
        earlier = self._check_table()
        with tempfile.TemporaryDirectory() as scratch:
            write_table(table, draft := Path(scratch, "table.csv"))
            content = draft.read_bytes()
        touched = [entry for entry in entries if entry.steps or entry.cells]
        record = Record(entries=touched, tables=[_digest(content), *earlier])
        with atomic(self.table) as new_table:
            new_table.write_bytes(content)
            with atomic(self.path) as new_record:
                new_record.write_text(record.model_dump_json(indent=1), "utf-8")
            self.record = record

    def _read(self) -> Record:
        try:
            return Record.model_validate_json(self.path.read_bytes())
        except FileNotFoundError:
            return Record()
        except ValidationError:
            raise InputError(
                f"{self.path} is not a review that Spicula {VERSION} can read. Upgrade Spicula "
                "or, to review afresh, give another folder with --out."
            ) from None

    def _check_table(self) -> list[str]:
        """The table's digest, if there is a table. What someone has typed into it is never lost."""
        found = [_digest(self.table.read_bytes())] if self.table.exists() else []
        if not set(found) <= set(self.record.tables):
            raise InputError(
                f"{self.table} was changed outside the viewer, and saving would overwrite that. "
                "Go on from it by viewing it as the cohort, or move it away."
            )
        return found


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
