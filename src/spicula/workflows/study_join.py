"""Another tool's features, or covariates, set beside a study's rows."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from spicula.core.errors import InputError
from spicula.studies.cells import words
from spicula.studies.columns import NEVER_INPUTS, is_feature

# Best first: a column, and what must agree in it, given the folder that its paths start from.
_KEYS: list[tuple[str, Callable[[str, Path], str]]] = [
    ("id", lambda cell, _: cell),
    ("mask", lambda cell, start: str((start / cell).resolve())),
    ("mask", lambda cell, _: Path(cell.replace("\\", "/")).name),
    ("patient", lambda cell, _: cell.casefold()),
]
# They describe the joined table's own files and run.
_NOT_JOINED = ["id", "image", "mask", "warnings", "error"]


@dataclass(frozen=True)
class Join:
    """`differing` are the columns that the study's table has too, with other values."""

    name: str
    key: str
    matched: int
    rows: int
    added: Sequence[str]
    differing: Sequence[str]

    def notices(self, inputs: Collection[str]) -> Iterator[str]:
        """`inputs` are the columns that some recipe reads."""
        # The report is passed on, and folders may be named after people.
        name = Path(self.name).name
        if self.matched < self.rows:
            yield f"{self.matched} of the {self.rows} rows are in {name}, going by {self.key}."
        if self.differing:
            yield (
                f"The study's table and {name} differ in {', '.join(self.differing[:5])}. "
                "The study's own values were used."
            )
        usable = [column for column in self.added if column not in NEVER_INPUTS]
        if usable and not set(usable) & set(inputs):
            yield (
                f"No model learns from {name}. For one that does, name its columns, such as "
                f"{usable[0]}, under a recipe's `columns` or `covariates`."
            )


def joined(
    table: pd.DataFrame,
    own_columns: Collection[str],
    other: pd.DataFrame,
    name: str,
    folder: Path,
    ambiguous: Collection[str],
) -> tuple[pd.DataFrame, Join]:
    """The `own_columns` never change. Those of an earlier join gain the rows that it lacked."""
    key, places = _match(table, other, name, folder, ambiguous)
    new = other.drop(columns=[*_NOT_JOINED, key], errors="ignore").reindex(places)
    new = new.set_axis(table.index)
    shared = new.columns.intersection(table.columns)
    both = (new[shared].notna() & table[shared].notna()).any()
    if twice := [c for c in shared if is_feature(c) and (both[c] or c in own_columns)]:
        raise InputError(f"{name} has {twice[0]}, and so has the study's table. Rename one.")
    differing = [c for c in shared[both] if _differ(table[c], new[c])]
    added = new.columns.difference(list(own_columns), sort=False)
    earlier = added.intersection(shared)
    filled = table[earlier].where(table[earlier].notna(), new[earlier])
    table = pd.concat([table.drop(columns=earlier), filled, new[added.drop(earlier)]], axis=1)
    return table, Join(name, key, int((places >= 0).sum()), len(table), list(added), differing)


def refuse_ambiguous_ids(name: str, table: pd.DataFrame, ambiguous: Collection[str]) -> None:
    """`ambiguous` are the test table's ids, if the training table has any of them too."""
    if table["id"].isin(list(ambiguous)).any():
        raise InputError(
            f"The training and the test table share ids, so those of {name} could mean either's "
            "nodules. Give each nodule an id of its own."
        )


def _match(
    table: pd.DataFrame, other: pd.DataFrame, name: str, folder: Path, ambiguous: Collection[str]
) -> tuple[str, pd.Index]:
    """The key, and for each row of `table` its row in `other`, or -1."""
    cause = "Give both an 'id' column that names each nodule once, or the same 'patient' names."
    for column, key in _KEYS:
        if column not in table or column not in other:
            continue
        # A patient's age holds for each of their nodules; one nodule's features do not.
        of_patients = column == "patient" and not any(map(is_feature, other.columns))
        ours = table[column].map(lambda cell, key=key: key(cell, Path.cwd()), na_action="ignore")
        theirs = other[column].dropna().map(lambda cell, key=key: key(cell, folder))
        if not ours.isin(theirs).any():
            continue
        if not theirs.is_unique:
            cause = f"It has the {column} {theirs[theirs.duplicated()].iloc[0]} twice. Keep one."
        elif of_patients or ours.dropna().is_unique:
            if column == "id":
                refuse_ambiguous_ids(name, other, ambiguous)
            rows = pd.Series(theirs.index, theirs).reindex(ours, fill_value=-1)
            return column, pd.Index(rows)
    raise InputError(f"The rows of {name} cannot be matched with the study's. {cause}")


def _differ(ours: pd.Series, theirs: pd.Series) -> bool:
    both = ours.notna() & theirs.notna()
    return bool((words(ours[both]) != words(theirs[both])).any())
