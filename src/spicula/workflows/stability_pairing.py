"""Lining up the rows and the columns of tables that measure the same nodules."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from spicula.core.errors import InputError
from spicula.core.geometry import Array
from spicula.studies.cells import mostly_numbers
from spicula.studies.columns import NEVER_INPUTS, family_of, input_matrix, is_measured
from spicula.studies.icc import MIN_SUBJECTS
from spicula.studies.stability import Stability

# Koo and Li (2016) ask for this many subjects.
_ADVISED_NODULES = 30
# The ids that a table without any is given.
_ROW_NUMBER = re.compile(r"row-\d+")


@dataclass(frozen=True)
class Measured:
    """A table with `id`, whose paths are relative to the working folder."""

    name: str
    table: pd.DataFrame

    @property
    def provenance(self) -> dict[str, Any]:
        return self.table.attrs.get("spicula", {})

    @property
    def errors(self) -> dict[str, str]:
        """By id."""
        cells = self.table.reindex(columns=["id", "error"]).dropna()
        return dict(zip(cells["id"], cells["error"], strict=True))

    def columns(self, patterns: Sequence[str] = ()) -> list[str]:
        """Those that match; else the features; else, unless it is a cohort, all its numbers."""
        names = [name for name in self.table.columns if name not in NEVER_INPUTS]
        if patterns:
            return [n for n in names if any(fnmatchcase(n.lower(), p.lower()) for p in patterns)]
        features = [name for name in names if is_measured(name)]
        if features or "image" in self.table:
            return features
        return [n for n in names if n not in ("x", "y", "z") and mostly_numbers(self.table[n])]


def check_ids(tables: Sequence[Measured]) -> None:
    """Before any extraction: the tables' ids can pair their rows."""
    numbered = all(each.table["id"].str.fullmatch(_ROW_NUMBER).any() for each in tables)
    if numbered and not _same_rows([each.table for each in tables]):
        raise InputError(
            f"Rows of {tables[0].name} have no id, so they could be paired with the wrong "
            "nodules. Give every table an `id` column that names each nodule alike."
        )
    _shared_ids(tables, [])


def compared(
    tables: Sequence[Measured], patterns: Sequence[str], families: Sequence[str], design: str
) -> Stability:
    """Over the ids and the columns that all tables have."""
    notices: list[str] = []
    names = _shared_columns(tables, patterns, families, notices)
    ids = _shared_ids(tables, notices)
    rows = [each.table.set_index("id", drop=False).loc[ids] for each in tables]
    matrices = []
    for each, part in zip(tables, rows, strict=True):
        try:
            matrices.append(input_matrix(part, names))
        except InputError as error:
            raise InputError(f"{each.name}: {str(error).partition(';')[0].rstrip('.')}.") from None
    notices += [*_on_settings(tables), *_on_copies(tables, matrices), *_on_patients(rows[0])]
    return Stability(np.stack(matrices, 1), [each.name for each in tables], names, design, notices)


def _shared_columns(
    tables: Sequence[Measured], patterns: Sequence[str], families: Sequence[str], notices: list[str]
) -> list[str]:
    found = [
        [name for name in each.columns(patterns) if not families or family_of(name) in families]
        for each in tables
    ]
    for each, names in zip(tables, found, strict=True):
        unmatched = [f"matching '{pattern}'" for pattern in patterns if not each.columns([pattern])]
        unmatched += [
            f"of '{f}'" for f in families if not patterns and f not in map(family_of, names)
        ]
        if unmatched or not names:
            raise InputError(
                f"{each.name} has no column {unmatched[0] if unmatched else 'to compare'}. Give "
                "tables from `spicula extract`, or name columns that every table has."
            )
    shared = set.intersection(*map(set, found))
    if not shared:
        raise InputError(
            f"The tables share no feature: {tables[0].name} has such as {found[0][0]}, and "
            f"{tables[-1].name} such as {found[-1][0]}. Extract them with the same families."
        )
    if lone := sorted(set().union(*found) - shared):
        notices.append(
            f"Left out, as not every table has them: {len(lone):,} columns, such as {lone[0]}."
        )
    return [name for name in found[0] if name in shared]


def _shared_ids(tables: Sequence[Measured], notices: list[str]) -> list[str]:
    found = [set(each.table["id"]) for each in tables]
    shared = set.intersection(*found)
    failed = shared & {id for each in tables for id in each.errors}
    if len(shared - failed) < MIN_SUBJECTS:
        first = tables[0].table["id"].iloc[0]
        remedy = f"Give the same nodule the same id in each, such as {first} in {tables[0].name}."
        if errors := [(id, e) for each in tables for id, e in each.errors.items() if id in failed]:
            remedy = f"{len(failed)} more failed, such as {errors[0][0]}: {errors[0][1]}"
        elif shared == set.union(*found):
            remedy = "Add nodules."
        raise InputError(
            f"The tables share {len(shared - failed)} usable ids, and an ICC needs "
            f"{MIN_SUBJECTS}. {remedy}"
        )
    reasons = {
        "not every table has": set.union(*found) - shared,
        "a table has an error for": failed,
    }
    notices += [
        f"Left out, as {reason} them: {len(ids):,} nodules, such as {min(ids)}."
        for reason, ids in reasons.items()
        if ids
    ]
    return sorted(shared - failed)


def _same_rows(tables: Sequence[pd.DataFrame]) -> bool:
    """Whether something besides their order shows that the rows are the same nodules."""
    for key in (["image"], ["image", "mask"], ["image", "x", "y", "z"]):
        if all(set(key) <= set(table.columns) for table in tables):
            first, *others = (table[["id", *key]] for table in tables)
            if not first.duplicated(key).any() and all(map(first.equals, others)):
                return True
    return False


def _on_settings(tables: Sequence[Measured]) -> list[str]:
    known = pd.DataFrame(
        [
            each.provenance["settings"] | {"feature_version": each.provenance["feature_version"]}
            for each in tables
            if {"settings", "feature_version"} <= set(each.provenance)
        ]
    )
    return [
        f"The tables differ in {name}: {', '.join(map(str, known[name]))}."
        for name in known
        if known[name].nunique(dropna=False) > 1
    ]


def _on_copies(tables: Sequence[Measured], matrices: Sequence[Array]) -> list[str]:
    return [
        f"{tables[a].name} and {tables[b].name} hold the same numbers, so they agree perfectly."
        for a, b in combinations(range(len(tables)), 2)
        if np.array_equal(matrices[a], matrices[b], equal_nan=True)
    ]


def _on_patients(rows: pd.DataFrame) -> list[str]:
    notices = []
    if len(rows) < _ADVISED_NODULES:
        notices.append(
            f"{len(rows)} nodules give rough estimates; {_ADVISED_NODULES} or more are advised. "
            "Go by the intervals."
        )
    if "patient" in rows and (more := rows["patient"].dropna().duplicated().sum()):
        notices.append(
            f"{more:,} nodules are a patient's second or later. The intervals take nodules to be "
            "independent, and may be somewhat narrow."
        )
    return notices
