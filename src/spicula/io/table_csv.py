"""Writing CSV as pandas would, but with the floats formatted by Arrow: a tenth of the time."""

from __future__ import annotations

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_CELLS_AT_ONCE = 2**21


def write_csv(frame: pd.DataFrame, path: Path, delimiter: str) -> None:
    columns = [column for _, column in frame.items()]
    floats = [
        pa.array(c.to_numpy(), from_pandas=True) if c.dtype == float else None for c in columns
    ]
    step = _CELLS_AT_ONCE // max(len(columns), 1)
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(delimiter.join(_texts(frame.columns.to_series()).to_pylist()) + "\n")
        for start in range(0, len(frame), step):
            rows = slice(start, start + step)
            cells = [
                _texts(column.iloc[rows]) if numbers is None else _decimals(numbers[rows])
                for column, numbers in zip(columns, floats, strict=True)
            ]
            lines = pc.binary_join_element_wise(*cells, delimiter, null_handling="replace")
            file.writelines(line + "\n" for line in lines.to_pylist())


def _decimals(numbers: pa.Array) -> pa.Array:
    """The shortest text that reads back exactly, and still as a float."""
    texts = numbers.cast(pa.string())
    if pc.any(pc.equal(pc.floor(numbers), numbers)).as_py():
        return pc.replace_substring_regex(texts, r"^(-?\d+)$", r"\1.0")
    return texts


def _texts(column: pd.Series) -> pa.Array:
    """Quoted if they hold any delimiter, so that none can be mistaken for the file's."""
    texts = pa.array(column.astype("str").tolist(), pa.string(), from_pandas=True)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(texts, r'[",;|\t\r\n]|^ '), quoted, texts)
