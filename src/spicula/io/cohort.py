"""The cohort table: a row for each nodule."""

from __future__ import annotations

import math
import os
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from spicula.core.errors import InputError
from spicula.core.geometry import as_point
from spicula.io.case import Case
from spicula.io.paths import relative_path
from spicula.io.table_cells import number_in
from spicula.io.tables import normalised, read_table

_CASE_COLUMNS = ("id", "image", "mask", "x", "y", "z", "segment", "series")
_PATH_COLUMNS = ("image", "mask", "readers")
# Ids become file names: no folder, drive or control character, and room for an ending.
_UNSAFE_ID = re.compile(r"[/\\\x00-\x1f]|^[A-Za-z]:|^\.+$")
_LONGEST_ID_BYTES = 200


@dataclass(frozen=True, eq=False)
class Cohort:
    """`cases` follow the rows of `table`, whose paths are relative to `folder`."""

    table: pd.DataFrame
    folder: Path
    cases: list[Case]

    def table_for(self, folder: str | Path) -> pd.DataFrame:
        """The table as it must read once it is saved in another folder."""
        here, there = self.folder.resolve(), Path(folder).resolve()

        def moved(cell: str) -> str:
            path = _path(cell)
            return path.as_posix() if path.is_absolute() else relative_path(here / path, there)

        table = self.table.copy()
        for column in table.columns.intersection(_PATH_COLUMNS):
            cells = table[column].dropna().astype(str)
            # `readers` is an image in LIDC tables, but is anyone's to use as a covariate.
            if column != "readers" or (len(cells) and cells.str.endswith(".nii.gz").all()):
                table[column] = table[column].map(moved, na_action="ignore")
        return table


def read_cohort(source: str | Path | pd.DataFrame, *, need_nodule: bool = True) -> Cohort:
    """Read and check a cohort. A DataFrame's paths are relative to the working folder.

    Without `need_nodule`, rows need no mask or click, and the table no `image` column.
    """
    if isinstance(source, pd.DataFrame):
        name, folder = "The table", Path.cwd()
        table = normalised(source, name)
    else:
        name, folder = str(source), Path(source).expanduser().absolute().parent
        table = read_table(source)
    if need_nodule:
        _check_columns(name, table)
    if table.empty:
        raise InputError(f"{name} has no rows. Give a row for each nodule.")
    numbered = pd.Series([f"row-{n}" for n in range(1, len(table) + 1)], dtype="str")
    if "id" in table:
        table["id"] = table["id"].fillna(numbered)
    else:
        table.insert(0, "id", numbered)
    _check_ids(name, table["id"].tolist())
    if "patient" in table:
        # Text pasted on a Mac codes accents differently, which would make two patients of one.
        table["patient"] = table["patient"].str.normalize("NFC")
    cells = table[table.columns.intersection(_CASE_COLUMNS)].to_dict("records")
    rows = ({key: cell for key, cell in row.items() if pd.notna(cell)} for row in cells)
    return Cohort(table, folder, [_case(row, folder, need_nodule) for row in rows])


def _check_columns(name: str, table: pd.DataFrame) -> None:
    found = ", ".join(table.columns[:12])
    if "image" not in table:
        raise InputError(f"{name} has no 'image' column (it has: {found}). Add each CT's path.")
    if "mask" not in table and not {"x", "y", "z"} <= set(table.columns):
        raise InputError(
            f"{name} does not say where the nodules are (it has: {found}). "
            "Add a 'mask' column, or 'x', 'y' and 'z' in LPS millimetres."
        )


def _check_ids(name: str, ids: list[str]) -> None:
    seen: dict[str, int] = {}
    for number, one in enumerate(ids, 1):
        if _UNSAFE_ID.search(one) or len(one.encode()) > _LONGEST_ID_BYTES:
            raise InputError(
                f"{name}, row {number}: the id {one[:60]!r} cannot name a file inside the output "
                "folder. Use a short id without slashes."
            )
        # Windows and macOS would give ids that differ only in case or accents' coding one file.
        first = seen.setdefault(unicodedata.normalize("NFC", one).casefold(), number)
        if first != number:
            raise InputError(
                f"{name}: rows {first} and {number} have the duplicate id {one!r}. "
                "Give each nodule its own id; nodules of one patient share 'patient'."
            )


def _path(cell: str) -> Path:
    return Path(os.path.expanduser(cell.strip('"').replace("\\", "/")))  # noqa: PTH111


def _case(row: dict[Any, Any], folder: Path, need_nodule: bool) -> Case:
    typed = [row.get(axis, "") for axis in "xyz"]
    numbers = [n for n in map(number_in, typed) if n is not None and math.isfinite(n)]
    click = as_point(numbers) if len(numbers) == 3 else None
    problem = None
    if "image" not in row:
        problem = "The row has no image. Fill in the path of its CT."
    elif "mask" not in row and click is None and typed != ["", "", ""]:
        shown = ", ".join(f"{axis} = '{cell}'" for axis, cell in zip("xyz", typed, strict=True))
        problem = f"The click ({shown}) is not three numbers. Give LPS millimetres."
    elif "mask" not in row and click is None and need_nodule:
        problem = "The row has neither a mask nor a click. Fill in 'mask', or 'x', 'y' and 'z'."
    mask = folder / _path(row["mask"]) if "mask" in row else None
    image = folder / _path(row.get("image", ""))
    return Case(row["id"], image, mask, click, row.get("segment"), row.get("series"), problem)
