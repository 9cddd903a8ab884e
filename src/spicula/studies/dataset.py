"""The rows of a study: their classes, their patients and which of them are tested."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from spicula.core.errors import InputError
from spicula.core.geometry import Array
from spicula.studies import splits
from spicula.studies.auc import site_shares
from spicula.studies.cells import words
from spicula.studies.columns import column_named, is_feature
from spicula.studies.labels import Labels
from spicula.studies.recipe import Validation
from spicula.studies.size import diameters

# Patient numbers for nodules of nobody in the study, and of somebody whom it cannot place.
OUTSIDE, UNPLACED = -1, -2
# Two nodules do not agree by chance in this many features that are not whole numbers.
MIN_TWIN_FEATURES = 5


@dataclass(frozen=True)
class Dataset:
    """`table` and each array have one entry per labelled, usable row.

    Under cross-validation every row is both in `training` and `tested`, in turn.
    """

    table: pd.DataFrame
    y: Array
    positive: str
    negative: str
    patients: Array
    training: Array
    tested: Array
    diameter_mm: Array | None
    size_meaning: str
    # Rows in the whole table, then those left out for no label and for an error.
    rows_given: int
    unlabelled: int
    failed: int
    # Patients that were merged into another because they share a scan or a row of features.
    merged: int
    patient_of_id: Mapping[str, int]
    patient_of_name: Mapping[str, int]
    # The column whose values are tested in turn.
    leave_out: str | None = None

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        labels: Labels,
        usable: Array,
        *,
        one_row_per_patient: bool = False,
        leave_out: str | None = None,
    ) -> Dataset:
        """`labels` and `usable` have an entry for each row of `table`."""
        kept = labels.labelled & usable
        rows = table[kept].reset_index(drop=True)
        names = words(table["patient"]) if "patient" in table else np.full(len(table), "")
        named = _patient_numbers(rows, names[kept], one_row_per_patient)
        patients = _with_twins_merged(named, rows)
        test = _test_rows(rows, patients, named)
        by_name = {name: n for name, n in zip(names[kept], patients, strict=True) if name}
        by_id = {
            id: by_name.get(name, UNPLACED) for id, name in zip(table["id"], names, strict=True)
        }
        return cls(
            rows,
            labels.y[kept],
            labels.positive,
            labels.negative,
            patients,
            ~test,
            test if test.any() else ~test,
            *diameters(rows),
            rows_given=len(table),
            unlabelled=int((~labels.labelled).sum()),
            failed=int((labels.labelled & ~usable).sum()),
            merged=len(np.unique(named)) - len(np.unique(patients)),
            patient_of_id=by_id | dict(zip(rows["id"], patients, strict=True)),
            patient_of_name=by_name,
            leave_out=leave_out,
        )

    @property
    def classes(self) -> dict[str, str]:
        return {"negative": self.negative, "positive": self.positive}

    @property
    def locked(self) -> bool:
        return not self.training.all()

    @cached_property
    def tested_sites(self) -> Array:
        """For each tested row; an AUC compares rows of one site only. All alike without sites."""
        return self._sites(self.leave_out) if self.leave_out else np.zeros(self.tested.sum())

    def one_per_patient(self, rows: Array) -> Array:
        """Of the rows in this mask, one of each patient, for tests that need independent rows."""
        shuffled = np.random.default_rng(0).permutation(np.flatnonzero(rows))
        return np.sort(shuffled[np.unique(self.patients[shuffled], return_index=True)[1]])

    def splits(self, validation: Validation, seed: int) -> list[splits.Split]:
        """The outer splits. Refuses a cohort that is too small for them and their inner folds."""
        inner = validation.inner_folds
        if self.locked and self.leave_out:
            raise InputError(
                f"The recipe leaves out each {self.leave_out} in turn, but the study has a "
                "locked test set. Use one or the other."
            )
        if self.locked:
            self._require(self.tested, 2, "the test set", "an AUC with an interval")
            self._require(self.training, max(inner, 3), "the training set", f"{inner} inner folds")
            return [splits.Split(np.flatnonzero(self.training), np.flatnonzero(self.tested))]
        if self.leave_out:
            sites = self.tested_sites
            if len(set(sites)) < 2:
                raise InputError(
                    f"Every row has the same {self.leave_out}, so none can be left out. Take "
                    "`leave_out` out of the recipe."
                )
            for site in np.unique(sites):
                self._require(
                    sites != site, max(inner, 3), f"the study without '{site}'", "training"
                )
            if not site_shares(self.y, sites):
                raise InputError(
                    f"No {self.leave_out} has both classes, so none gives an AUC. Merge "
                    "some, or take `leave_out` out of the recipe."
                )
            return splits.leave_out(sites)
        folds = validation.folds
        least = max(folds, math.ceil(max(inner, 3) * folds / (folds - 1)))
        self._require(self.training, least, "the study", f"{folds} folds with {inner} inner ones")
        return splits.cross_validation(self.y, self.patients, folds, validation.repeats, seed)

    def _require(self, rows: Array, least: int, part: str, purpose: str) -> None:
        for name, side in ((self.positive, self.y), (self.negative, ~self.y)):
            if (count := len(np.unique(self.patients[rows & side]))) < least:
                causes = [f" {self.failed} rows failed and are left out."] * bool(self.failed)
                causes += [" Patients with one image or identical features count as one."] * bool(
                    self.merged
                )
                raise InputError(
                    f"Too few patients: {part} has {count} with a '{name}' nodule, and needs "
                    f"{least} for {purpose}.{''.join(causes)} Add patients, or lower the folds in "
                    "a recipe's [validation]."
                )

    def _sites(self, column: str) -> Array:
        sites = words(self.table[column_named(self.table, column)])
        if (sites == "").any():
            row = self.table["id"][sites == ""].iloc[0]
            raise InputError(f"Row {row} has no {column}. Fill it in to leave each out in turn.")
        if (pair := _straddling(self.patients, sites)) is not None:
            first, second = self.table["id"][pair]
            raise InputError(
                f"Rows {first} and {second} are of one patient but differ in {column}, so the "
                f"patient would be on both sides. Give them one {column}, or drop one of them."
            )
        return sites


def _patient_numbers(rows: pd.DataFrame, names: Array, one_row_per_patient: bool) -> Array:
    nameless = names == ""
    if nameless.any() and not one_row_per_patient:
        who = "The table has" if nameless.all() else f"Row {rows['id'][nameless].iloc[0]} has"
        raise InputError(
            f"{who} no patient, so one patient's nodules could be both trained and tested on. Fill "
            "in a `patient` column; or, if each row is another patient, say --one-row-per-patient."
        )
    return np.where(nameless, len(names) + _scan_numbers(rows), pd.factorize(names)[0])


def _scan_numbers(rows: pd.DataFrame) -> Array:
    scans = rows[rows.columns.intersection(["image", "series"]) if "image" in rows else ["id"]]
    scans = scans.fillna({"image": rows["id"]})
    return scans.groupby(list(scans.columns), dropna=False, sort=False).ngroup().to_numpy()


def _with_twins_merged(patients: Array, rows: pd.DataFrame) -> Array:
    """One scan, or a nodule entered twice, is one patient's, whatever the table says."""
    # Shape does not count: two small masks can well be the same.
    features = [c for c in rows.columns if is_feature(c) and "shape" not in c]
    values = rows[features].select_dtypes("floating").to_numpy()
    telling = (values != np.round(values)) & np.isfinite(values)
    first_with: dict[bytes, int] = {}
    twins = [
        first_with.setdefault(row.tobytes(), patient) if count >= MIN_TWIN_FEATURES else patient
        for row, count, patient in zip(
            np.nan_to_num(values), telling.sum(axis=1), patients, strict=True
        )
    ]
    _, first, scans = np.unique(_scan_numbers(rows), return_index=True, return_inverse=True)
    pairs = np.tile(patients, 2), np.r_[np.array(twins, int), patients[first][scans]]
    size = patients.max(initial=0) + 1
    links = coo_array((np.ones(2 * len(patients)), pairs), shape=(size, size))
    merged = connected_components(links, directed=False)[1][patients]
    return np.unique(merged, return_inverse=True)[1]


def _test_rows(rows: pd.DataFrame, patients: Array, named: Array) -> Array:
    sides = words(rows["split"]) if "split" in rows else np.full(len(rows), "")
    if (sides == "").all():
        return np.zeros(len(rows), bool)
    if (wrong := ~np.isin(sides, ["train", "test"])).any():
        raise InputError(
            f"Row {rows['id'][wrong].iloc[0]}: split is '{sides[wrong][0]}'. Write train or test."
        )
    if len(set(sides)) == 1:
        raise InputError(
            f"Every usable row's split is '{sides[0]}'. Mark both train and test rows, or take the "
            "column out to cross-validate."
        )
    for groups, kin in (
        (named, "are of one patient"),
        (patients, "share a patient, going by their image or identical features"),
    ):
        if (pair := _straddling(groups, sides)) is not None:
            first, second = rows["id"][pair]
            raise InputError(
                f"Rows {first} and {second} {kin}, but one is for training and the other for "
                "testing. A patient on both sides inflates the result: move them to one side."
            )
    return sides == "test"


def _straddling(patients: Array, sides: Array) -> list[int] | None:
    """Two rows of one patient that are on different sides."""
    _, first, inverse = np.unique(patients, return_index=True, return_inverse=True)
    differing = np.flatnonzero(sides != sides[first][inverse])
    return [first[inverse[differing[0]]], differing[0]] if len(differing) else None
