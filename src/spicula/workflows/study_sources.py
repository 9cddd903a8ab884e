"""The files that a study is given, as one table of nodules and one of readers' scores."""

from __future__ import annotations

import glob
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from spicula.core.errors import InputError
from spicula.io.cohort import read_cohort
from spicula.io.tables import normalised, read_table
from spicula.studies.cells import words
from spicula.studies.columns import family_of, is_feature
from spicula.workflows.study_join import Join, joined, refuse_ambiguous_ids

Source: TypeAlias = str | Path | pd.DataFrame


@dataclass(frozen=True)
class Sources:
    """`table` has paths relative to the working folder."""

    table: pd.DataFrame
    provenance: dict[str, Any]
    readers: pd.DataFrame
    # Whether patients must be found again from the images, for both tables in one numbering.
    regroup: bool
    joins: Sequence[Join]


def read_sources(
    source: Source, test: Source | None, joins: Sequence[Source], readers: Sequence[Source]
) -> Sources:
    table, provenance = _nodule_table(source)
    scores = [_reader_table(file) for file in readers or _reader_files(source)]
    regroup, ambiguous = False, set()
    if test is not None:
        second, theirs = _nodule_table(test)
        # Two tables that each number their rows from 1 do not mean the same nodules.
        taken = set(table["id"].str.casefold())
        prefix = "test-" if second["id"].str.casefold().isin(taken).any() else ""
        ambiguous = set(second["id"]) if prefix else set()
        second["id"] = prefix + second["id"]
        own = [] if readers else map(_reader_table, _reader_files(test))
        scores += [frame.assign(id=prefix + frame["id"]) for frame in own]
        regroup = any(each.get("patient_is_group_number") for each in (provenance, theirs))
        table = _stacked(table, second, (_name(source), _name(test)), (provenance, theirs))
        table = table.drop(columns=["patient"] if regroup else [], errors="ignore")
    for file, other in zip(readers, scores, strict=False):
        refuse_ambiguous_ids(_name(file, "the readers' table"), other, ambiguous)
    own_columns, done = list(table.columns), []
    for file in joins:
        folder = Path.cwd() if isinstance(file, pd.DataFrame) else Path(file).parent
        other = _any_table(file)
        if provenance.get("patient_is_group_number"):
            # Spicula's own numbering would match the hospital's by accident.
            other = other.drop(columns="patient", errors="ignore")
        name = _name(file, "the joined table")
        table, join = joined(table, own_columns, other, name, folder, ambiguous)
        done.append(join)
    if "label" not in table:
        raise InputError(
            f"There is no 'label' column in {_name(source)}. Add each nodule's class, such as "
            "benign or malignant."
        )
    all_scores = pd.concat(scores) if scores else pd.DataFrame(columns=["id", "reader", "score"])
    if len(twice := all_scores[all_scores.duplicated(["id", "reader"])]):
        id, reader, _ = twice.iloc[0]
        raise InputError(f"Reader {reader} has two scores for {id}. Keep one.")
    if readers and not all_scores["id"].isin(table["id"]).any():
        raise InputError(f"No id in {_name(readers[0])} is in {_name(source)}. Check the file.")
    return Sources(table, provenance, all_scores, regroup, done)


def _name(source: Source, unnamed: str = "the table") -> str:
    return unnamed if isinstance(source, pd.DataFrame) else str(source)


def _any_table(source: Source) -> pd.DataFrame:
    return (
        normalised(source, "The table") if isinstance(source, pd.DataFrame) else read_table(source)
    )


def _nodule_table(source: Source) -> tuple[pd.DataFrame, dict[str, Any]]:
    cohort = read_cohort(source, need_nodule=False)
    table = cohort.table_for(Path.cwd())
    provenance = dict(cohort.table.attrs.get("spicula", {}))
    table.attrs = {}
    if not any(map(is_feature, table.columns)):
        # An earlier command's failures need not be this one's.
        return table.drop(columns="error", errors="ignore"), {}
    return table, provenance


def _stacked(
    training: pd.DataFrame,
    test: pd.DataFrame,
    names: tuple[str, str],
    provenances: tuple[dict[str, Any], dict[str, Any]],
) -> pd.DataFrame:
    if ("label" in training) != ("label" in test):
        raise InputError(
            f"There is no 'label' column in {names['label' in training]}. Add each nodule's class."
        )
    for table, name, wrong in ((training, names[0], "test"), (test, names[1], "train")):
        if "split" in table and wrong in words(table["split"]):
            raise InputError(
                f"Rows of {name} have the split '{wrong}', against what --test says. Give either a "
                "split column or a second table."
            )
    first, second = provenances
    if (
        first
        and second
        and any(first.get(k) != second.get(k) for k in ("settings", "feature_version"))
    ):
        raise InputError(
            f"{names[0]} and {names[1]} were extracted with different settings or versions, so "
            "their features do not compare. Extract both alike."
        )
    # A family that only one table has is extracted for both, if a recipe needs it.
    lone = [c for c in training.columns.symmetric_difference(test.columns) if family_of(c)]
    if missing := [
        c for c in training.columns.difference(test.columns) if is_feature(c) and c not in lone
    ]:
        raise InputError(
            f"{names[1]} lacks features of {names[0]}, such as {missing[0]}. Add them."
        )
    both = pd.concat([training.assign(split="train"), test.assign(split="test")], ignore_index=True)
    return both.drop(columns=lone)


def _reader_files(source: Source) -> Iterable[Path]:
    """Those that `spicula view --reader` writes beside a cohort."""
    if isinstance(source, pd.DataFrame):
        return []
    return sorted(Path(source).parent.glob(f"{glob.escape(Path(source).stem)}.reader-*.csv"))


def _reader_table(source: Source) -> pd.DataFrame:
    table = _any_table(source)
    if missing := [name for name in ("id", "reader", "score") if name not in table]:
        raise InputError(
            f"{_name(source)} has no '{missing[0]}' column. It needs id, reader, score."
        )
    table = table[["id", "reader", "score"]].dropna()
    scores = pd.to_numeric(table["score"], errors="coerce")
    if len(wrong := table[~scores.between(1, 5)]):
        id, _, score = wrong.iloc[0]
        raise InputError(f"{_name(source)}, row {id}: the score is '{score}'. Give 1 to 5.")
    return table.assign(score=scores)
