"""Tables in CSV, TSV, Excel and Parquet files, and the provenance that is stored with them."""

from __future__ import annotations

import csv
import json
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError

from spicula.core.errors import InputError
from spicula.core.files import atomic
from spicula.io.limits import MAX_BYTES
from spicula.io.paths import existing
from spicula.io.table_cells import as_text, as_values, guarded, has_decimal_commas
from spicula.io.table_csv import write_csv
from spicula.io.table_rows import Row, by_column, sheet_rows, text_rows

TEXT_COLUMNS = (
    "id",
    "patient",
    "image",
    "mask",
    "segment",
    "series",
    "reader",
    "warnings",
    "error",
)
_KNOWN_COLUMNS = (*TEXT_COLUMNS, "x", "y", "z", "label", "split", "score")
_CELLS_AT_ONCE = 2**20
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", *_WORKBOOKS)


def read_table(path: str | Path) -> pd.DataFrame:
    """Any table. Stored provenance is in `attrs["spicula"]`."""
    path = existing(path)
    if path.is_dir() or path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is not a table of at most 2 GiB. Give a CSV or Excel file.")
    try:
        frame = _read(path)
    except InputError:
        raise
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8' or .xlsx.") from None
    except csv.Error as error:
        raise InputError(f"{path} has a stray or unclosed quote ({error}). Remove it.") from None
    except (OSError, ValueError, BadZipFile, CalamineError):
        raise InputError(
            f"{path} is damaged or is not a table. Save it again as CSV, .xlsx or Parquet."
        ) from None
    if (sidecar := _sidecar(path)).exists():
        try:
            frame.attrs["spicula"] = json.loads(sidecar.read_bytes())
        except ValueError:
            raise InputError(f"{sidecar} is damaged. Make {path.name} again.") from None
    return frame


def normalised(frame: pd.DataFrame, name: object) -> pd.DataFrame:
    """With headers trimmed, Spicula's own in lower case, and its text columns as text."""
    if frame.index.name and frame.index.name not in frame:
        frame = frame.reset_index()
    frame = frame.set_axis(_headers(name, list(map(str, frame.columns))), axis=1)
    for column in frame.columns.intersection(TEXT_COLUMNS):
        frame[column] = frame[column].map(_text, na_action="ignore").astype("str")
    return frame.reset_index(drop=True)


def check_table_name(path: str | Path) -> None:
    """Refuse a name that `write_table` cannot write, so that callers can before they work."""
    if Path(path).suffix.lower() not in (".csv", ".tsv", ".parquet", ".xlsx"):
        raise InputError(f"Cannot write {path}. End its name in .csv, .tsv, .parquet or .xlsx.")


def write_table(
    frame: pd.DataFrame, path: str | Path, provenance: Mapping[str, Any] | None = None
) -> None:
    """Parquet holds the provenance itself; the other formats get `<name>.spicula.json`."""
    check_table_name(path)
    path = Path(path)
    suffix = path.suffix.lower()
    frame = frame.copy(deep=False)
    frame.attrs = {} if provenance is None else {"spicula": dict(provenance)}
    with atomic(path) as scratch:
        if suffix == ".parquet":
            frame.to_parquet(scratch, index=False, use_dictionary=False, write_statistics=False)
        elif suffix == ".xlsx":
            _spreadsheet_safe(frame).to_excel(scratch, index=False)
        else:
            write_csv(_spreadsheet_safe(frame), scratch, "\t" if suffix == ".tsv" else ",")
        if provenance is not None and suffix != ".parquet":
            _sidecar(scratch).write_text(json.dumps(dict(provenance), indent=2) + "\n")
        # An older table's settings must never describe this one.
        _sidecar(path).unlink(missing_ok=True)


def _sidecar(path: Path) -> Path:
    return path.with_name(path.name + ".spicula.json")


def _spreadsheet_safe(frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.rename(columns=guarded)
    for column in frame.select_dtypes(exclude=["number", "bool"]):
        frame[column] = frame[column].map(guarded)
    return frame


def _read(path: Path) -> pd.DataFrame:
    if path.suffix.lower() == ".parquet":
        return normalised(pd.read_parquet(path), path)
    if path.suffix.lower() in _WORKBOOKS:
        return _frame(path, *sheet_rows(path))
    with path.open(encoding="utf-8-sig") as file:
        return _frame(path, *text_rows(path, file))


def _frame(path: Path, rows: Iterator[Row], delimiter: str) -> pd.DataFrame:
    header = as_text(by_column([next(rows)], delimiter).values).fillna("").tolist()
    blocks = []
    while block := list(islice(rows, 1 + _CELLS_AT_ONCE // len(header))):
        blocks.append(by_column(block, delimiter))
    decimal_comma = any(has_decimal_commas(block.values, delimiter) for block in blocks)
    columns = {}
    for at, (typed, name) in enumerate(zip(header, _headers(path, header), strict=True)):
        cells = pa.chunked_array([block[at].values for block in blocks], pa.string())
        if name in TEXT_COLUMNS:
            columns[name] = as_text(cells)
        elif typed or as_text(cells).notna().any():
            where = f"{path}, column '{name}'"
            columns[name] = as_values(where, cells, decimal_comma=decimal_comma)
    return pd.DataFrame(columns)


def _headers(table: object, typed: list[str]) -> list[str]:
    names = [name.strip() or f"column {at}" for at, name in enumerate(typed, 1)]
    names = [name.lower() if name.lower() in _KNOWN_COLUMNS else name for name in names]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{table} has two columns named '{twice[0]}'. Rename or remove one.")
    return names


def _text(cell: object) -> str | None:
    """A column of whole numbers turns to floats as soon as one cell is empty."""
    is_whole = isinstance(cell, float) and cell.is_integer()
    return (f"{cell:.0f}" if is_whole else str(cell).strip()) or None
