"""The rows of a CSV file or a workbook as text, from the header on."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spicula.core.errors import InputError
from spicula.io.limits import check_archive

# A row stays one string, since a Python object for each cell of a feature table takes seconds.
# It has no quotes: a control character stands in for a delimiter within a cell.
Row = str
_STAND_IN = "\x10"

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
    return _from_header(path, _unquoted(chain(head, lines), delimiter), delimiter), delimiter


def sheet_rows(path: Path) -> tuple[Iterator[Row], str]:
    """Rows of the first sheet that has an `id` or `image` column, or else of the first in use."""
    if path.suffix.lower() != ".xls":
        with ZipFile(path) as archive:
            check_archive(archive)
    sheets = pd.read_excel(path, None, header=None, dtype=str, na_filter=False, engine="calamine")
    used = [sheet.fillna("").to_numpy().tolist() for sheet in sheets.values() if not sheet.empty]
    telling = [rows for rows in used if any(map(_is_telling, rows[:_HEADER_WITHIN_ROWS]))]
    rows = (_joined(cells, "\t") for cells in (telling or used or [[]])[0])
    return _from_header(path, rows, "\t"), "\t"


def by_column(rows: list[Row], delimiter: str) -> pa.Array:
    """A list of cells for each column, the empty ones null."""
    cells = pc.split_pattern(pa.array(rows), delimiter).flatten()
    if any(_STAND_IN in row for row in rows):
        cells = pc.replace_substring(cells, _STAND_IN, delimiter)
    width = len(cells) // len(rows)
    cells = cells.take(np.add.outer(np.arange(width), np.arange(0, len(cells), width)).ravel())
    filled = pc.not_equal(pc.binary_length(cells), 0).buffers()[1]
    # Laying a bitmap over the cells spares a copy of them all.
    cells = pa.Array.from_buffers(pa.string(), len(cells), [filled, *cells.buffers()[1:]])
    return pa.FixedSizeListArray.from_arrays(cells, len(rows))


def _joined(cells: list[str], delimiter: str) -> Row:
    return delimiter.join([cell.replace(delimiter, _STAND_IN) for cell in cells])


def _unquoted(lines: Iterator[str], delimiter: str) -> Iterator[Row]:
    for line in lines:
        if '"' in line:
            rest = chain([line], lines)
            reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
            yield _joined(next(reader), delimiter)
        else:
            yield line.rstrip("\r\n")


def _is_telling(row: list[str]) -> bool:
    return any(cell.strip().lower() in _TELLING_NAMES for cell in row)


def _header_index(rows: list[list[str]]) -> int:
    """Titles above a header are narrower than the table."""
    filled = [sum(map(bool, map(str.strip, row))) for row in rows]
    widest = max(filled, default=0)
    telling = (at for at, row in enumerate(rows) if _is_telling(row) and 2 * filled[at] >= widest)
    # A table saved with its index has one column without a name.
    wide = (at for at, count in enumerate(filled) if count >= max(widest - 1, min(widest, 2)))
    return next(chain(telling, wide), 0)


def _from_header(path: Path, rows: Iterator[Row], delimiter: str) -> Iterator[Row]:
    """The header, then each row that is not empty, all of one length."""
    is_filled = re.compile(rf"[^\s{delimiter}]").search
    head = list(islice(rows, _HEADER_WITHIN_ROWS))
    if not any(map(is_filled, head)):
        raise InputError(f"{path} is empty. Give a table with a header and a row for each nodule.")
    at = _header_index([row.split(delimiter) for row in head])
    header, width = head[at], _cell_count(head[at], delimiter)
    yield header
    for number, row in enumerate(chain(head[at + 1 :], rows), at + 2):
        count = _cell_count(row, delimiter)
        kept, *beyond = row.rsplit(delimiter, max(count - width, 0))
        if any(map(is_filled, beyond)):
            raise InputError(
                f"{path}, row {number}: {count} cells under {width} column names. "
                "Put quotes around cells that hold the separator, such as decimal commas."
            )
        if is_filled(kept) and kept != header:
            yield kept + delimiter * (width - count)


def _cell_count(row: Row, delimiter: str) -> int:
    """On long rows, five times as fast as `str.count`."""
    return int(np.count_nonzero(np.frombuffer(row.encode(), np.uint8) == ord(delimiter))) + 1
