"""The rows of a CSV file or a workbook as text, from the header on."""

from __future__ import annotations

import csv
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from zipfile import ZipFile

import pandas as pd

from spicula.core.errors import InputError
from spicula.io.limits import check_archive

Row = list[str]

_DELIMITERS = ",;\t|"
_HEADER_WITHIN_ROWS = 50
_TELLING_NAMES = {"id", "image"}


def text_rows(path: Path, lines: Iterator[str]) -> tuple[Iterator[Row], str]:
    """Rows, and the delimiter that makes the best table of the first lines."""
    head = list(islice(lines, _HEADER_WITHIN_ROWS))

    def merit(delimiter: str) -> tuple[bool, int, int]:
        rows = list(csv.reader(head, delimiter=delimiter))
        header = rows[_header_index(rows)] if rows else []
        alike = sum(len(row) == len(header) for row in rows) if len(header) > 1 else 0
        return _is_telling(header), alike, len(header)

    delimiter = max(_DELIMITERS, key=merit)
    rows = csv.reader(chain(head, lines), delimiter=delimiter, skipinitialspace=True, strict=True)
    return _from_header(path, rows), delimiter


def sheet_rows(path: Path) -> Iterator[Row]:
    """Rows of the first sheet that has an `id` or `image` column, or else of the first in use."""
    if path.suffix.lower() != ".xls":
        with ZipFile(path) as archive:
            check_archive(archive)
    sheets = pd.read_excel(path, None, header=None, dtype=str, na_filter=False, engine="calamine")
    used = [sheet.fillna("").to_numpy().tolist() for sheet in sheets.values() if not sheet.empty]
    telling = [rows for rows in used if any(map(_is_telling, rows[:_HEADER_WITHIN_ROWS]))]
    return _from_header(path, (telling or used or [[]])[0])


def _is_telling(row: Row) -> bool:
    return any(cell.strip().lower() in _TELLING_NAMES for cell in row)


def _header_index(rows: list[Row]) -> int:
    """Titles above a header are narrower than the table."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    widest = max(filled, default=0)
    telling = (at for at, row in enumerate(rows) if _is_telling(row) and 2 * filled[at] >= widest)
    # A table saved with its index has one column without a name.
    wide = (at for at, count in enumerate(filled) if count >= max(widest - 1, min(widest, 2)))
    return next(chain(telling, wide), 0)


def _from_header(path: Path, source: Iterable[Row]) -> Iterator[Row]:
    """The header, then each row that is not empty, all of one length."""
    rows = iter(source)
    head = list(islice(rows, _HEADER_WITHIN_ROWS))
    if not any(cell.strip() for row in head for cell in row):
        raise InputError(f"{path} is empty. Give a table with a header and a row for each nodule.")
    at = _header_index(head)
    header, width = head[at], len(head[at])
    yield header
    for number, row in enumerate(chain(head[at + 1 :], rows), at + 2):
        if any(map(str.strip, row[width:])):
            raise InputError(
                f"{path}, row {number}: {len(row)} cells under {width} column names. "
                "Put quotes around cells that hold the separator, such as decimal commas."
            )
        if any(map(str.strip, row)) and row != header:
            yield row if len(row) == width else row[:width] + [""] * (width - len(row))
