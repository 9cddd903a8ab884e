"""Cells as people and spreadsheets write them, and cells that are safe for a spreadsheet."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spicula.core.errors import InputError
from spicula.core.geometry import Array

_FLOAT = pa.float64()
_SHEET_ERRORS = ["#n/a", "#div/0!", "#num!", "#value!", "#ref!", "#name?", "#null!"]
_MISSING = pa.array(["", "na", "n/a", "nan", "null", "none", "-", ".", *_SHEET_ERRORS])
_TRUTHS = pa.array(["true", "false"])
_NUMBER = r"^[-+]?((\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|inf)$"
# A number would lose the leading zeros or the last digits of these.
_CODE = r"^(0\d+|\d{16,})$"
_GROUPED = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_FORMULA = r"'*[=+\-@\t\r]"


def as_text(cells: pa.ChunkedArray) -> pd.Series:
    """Trimmed, without the quote that `guarded` adds, and missing where empty."""
    cells = pc.utf8_trim_whitespace(cells)
    cells = pc.replace_substring_regex(cells, f"^'({_FORMULA})", r"\1")
    return pc.if_else(pc.equal(cells, ""), None, cells).to_pandas().astype("str")


def has_decimal_commas(cells: pa.Array, delimiter: str) -> bool:
    """Whether a cell holds one beyond doubt. Semicolons between cells leave none."""
    # One search of all the bytes spares most tables a search of each cell.
    if ord(",") not in np.frombuffer(cells.buffers()[-1], np.uint8):
        return False
    marked = pc.utf8_trim_whitespace(cells.filter(pc.match_substring(cells, ",")))
    numbers = marked.filter(_matches(marked, r"^[-−]?\d+,\d+$"))
    return len(numbers) > 0 and (delimiter == ";" or not _all(_matches(numbers, _GROUPED)))


def as_values(where: str, cells: pa.ChunkedArray, *, decimal_comma: bool) -> pd.Series | Array:
    """Numbers or booleans if every cell that is filled holds one, otherwise text.

    `decimal_comma` is the habit of the rest of the file, which settles what '1,234' means.
    """
    if not decimal_comma and (plain := _plain_floats(cells)) is not None:
        return plain
    trimmed = pc.utf8_trim_whitespace(pc.utf8_normalize(cells.fill_null(""), "NFKD"))
    trimmed = _ungrouped(pc.replace_substring(trimmed, "−", "-"))
    lower = pc.utf8_lower(trimmed)
    if _all(pc.is_in(lower, _TRUTHS)):
        return pc.equal(lower, "true").to_pandas()
    filled = pc.if_else(pc.is_in(lower, _MISSING), None, lower)
    if filled.null_count == len(filled) and not _all(pc.equal(lower, "")):
        return as_text(cells)
    if not _all(_matches(filled, _NUMBER)) or pc.any(_matches(filled, _CODE)).as_py():
        return as_text(cells)
    _refuse_ambiguous(
        where, filled.filter(pc.match_substring(filled, "." if decimal_comma else ","))
    )
    numbers = pc.utf8_ltrim(pc.replace_substring(filled, ",", "."), "+")
    whole = not filled.null_count and _all(_matches(numbers, r"^-?\d{1,16}$"))
    return numbers.cast(pa.int64() if whole else pa.float64()).to_pandas()


def _ungrouped(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without separators of thousands, where a cell leaves no doubt that this is what they are."""
    for mark, fraction in ((",", r"\.\d+|,\d{3}"), (".", r",\d+|\.\d{3}"), (" ", r"([.,]\d+)?")):
        grouped = _matches(cells, rf"^[-+]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+({fraction})$")
        cells = pc.if_else(grouped, pc.replace_substring(cells, mark, ""), cells)
    return cells


def _plain_floats(cells: pa.ChunkedArray) -> Array | None:
    """The quick way, for the thousands of columns of a feature table."""
    try:
        numbers = cells.cast(_FLOAT).to_numpy()
    except pa.ArrowInvalid:
        trimmed = pc.ascii_trim_whitespace(cells)
        return None if trimmed.equals(cells) else _plain_floats(trimmed)
    # Whole numbers may be integers, or codes.
    return numbers if (numbers > np.floor(numbers)).any() else None


def _refuse_ambiguous(where: str, marked: pa.ChunkedArray) -> None:
    if len(marked) and _all(_matches(marked, _GROUPED)):
        raise InputError(
            f"{where}: '{marked[0]}' could be a decimal or a number of thousands. "
            "Write all decimals with a point, and no separator between thousands."
        )


def _matches(cells: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    return pc.match_substring_regex(cells, pattern)


def _all(truths: pa.ChunkedArray) -> bool:
    return pc.all(truths, min_count=0).as_py()


def number_in(cell: object) -> float | None:
    """The number in one cell of a column that may also hold text."""
    text = str(cell).strip().replace("−", "-")
    return float(text.replace(",", ".")) if re.match(_NUMBER, text) else None


def guarded(cell: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading quote."""
    if isinstance(cell, str) and re.match(_FORMULA, cell) and not re.fullmatch(r"-[\d.]+", cell):
        return "'" + cell
    return cell
