"""A recipe's filter on the ICC, estimated from training patients only."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from spicula.core.errors import InputError
from spicula.core.geometry import Array
from spicula.studies.cells import words
from spicula.studies.columns import Columns, input_matrix
from spicula.studies.dataset import OUTSIDE, Dataset
from spicula.studies.icc import icc

MIN_SUBJECTS = 5


@dataclass(frozen=True)
class StabilityFilter:
    """`values` is `[subjects, tables, columns]` for the columns in `measured`.

    `patients` has each subject's patient number in the study, or `OUTSIDE`.
    """

    values: Array
    patients: Array
    measured: Array
    min_icc: float

    @classmethod
    def of(
        cls, tables: Mapping[str, pd.DataFrame], columns: Columns, data: Dataset, min_icc: float
    ) -> StabilityFilter:
        """From repeated measurements in two or more tables, whose rows are paired by `id`."""
        measured = columns.features
        names = list(np.array(columns.names)[measured])
        for source, table in tables.items():
            if missing := [name for name in ["id", *names] if name not in table.columns]:
                raise InputError(
                    f"{source} lacks {len(missing)} of the columns whose ICC the recipe needs, "
                    f"such as {missing[0]}. Extract it with the same families."
                )
        ids = sorted(set.intersection(*(set(table["id"]) for table in tables.values())))
        paired = [
            t.drop_duplicates("id").set_index("id", drop=False).loc[ids] for t in tables.values()
        ]
        values = np.stack([input_matrix(table, names) for table in paired], axis=1)
        if len(ids) and all(
            np.array_equal(values[:, 0], own, equal_nan=True) for own in values.swapaxes(0, 1)
        ):
            raise InputError(
                "The recipe's [stable] tables hold the same numbers, so every feature would pass. "
                "Give a second measurement of the nodules; `spicula stability` can make one."
            )
        return cls(values, _patients_of(ids, paired, data), measured, min_icc)

    def passes(self, training_patients: Array) -> Array:
        """Which columns are stable enough, going by these patients and those outside the study."""
        known = (self.patients == OUTSIDE) | np.isin(self.patients, training_patients)
        if known.sum() < MIN_SUBJECTS:
            raise InputError(
                f"The recipe's [stable] tables share {known.sum()} ids once test patients are left "
                f"out, and an ICC needs {MIN_SUBJECTS}. Give tables with the same nodules' ids."
            )
        passes = ~self.measured
        passes[self.measured] = icc(self.values[known]).icc >= self.min_icc
        return passes


def _patients_of(ids: Sequence[str], tables: Sequence[pd.DataFrame], data: Dataset) -> Array:
    """By the nodule's id, or else by its patient's name: another nodule of a test patient, with
    no label, is still that patient's."""
    patients = np.array([data.patient_of_id.get(id, OUTSIDE) for id in ids], int)
    for table in tables:
        if "patient" in table.columns:
            named = [data.patient_of_name.get(name, OUTSIDE) for name in words(table["patient"])]
            patients = np.where(patients == OUTSIDE, named, patients)
    return patients
