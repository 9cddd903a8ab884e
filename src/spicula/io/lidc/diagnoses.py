"""The collection's diagnosis table, which numbers a patient's nodules but does not place them."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from spicula.core.errors import InputError
from spicula.io.tables import read_table

_DIAGNOSES = {1: "benign", 2: "primary lung cancer", 3: "metastasis"}
_METHODS = {1: "stable for two years", 2: "biopsy", 3: "resection", 4: "progression or response"}


@dataclass(frozen=True)
class Diagnoses:
    """Of one patient, and a diagnosis and method for each listed nodule. `None` is unknown."""

    patient: str | None = None
    nodules: tuple[tuple[str | None, str | None], ...] = ()

    def of_each(self, outlined: int) -> tuple[str | None, str | None]:
        """The diagnosis and method that hold whichever listed nodule an outlined one is."""
        diagnoses, methods = ({pair[part] for pair in self.nodules} for part in (0, 1))
        if outlined != len(self.nodules) or len(diagnoses) != 1:
            return None, None
        return diagnoses.pop(), methods.pop() if len(methods) == 1 else None


def read_diagnoses(path: Path) -> dict[str, Diagnoses]:
    table = read_table(path)
    per_nodule = [column for column in table if column.startswith("Nodule ")]
    if len(per_nodule) < 2 or "Patient Level" not in table.columns[1]:
        raise InputError(
            f"{path} is not LIDC-IDRI's diagnosis table. Give tcia-diagnosis-data-2012-04-20.xls."
        )
    pairs = list(zip(per_nodule[::2], per_nodule[1::2], strict=False))
    return {
        str(row.iloc[0]): Diagnoses(
            _DIAGNOSES.get(row.iloc[1]),
            tuple(
                (_DIAGNOSES.get(row[diagnosis]), _METHODS.get(row[method]))
                for diagnosis, method in pairs
                if pd.notna(row[diagnosis])
            ),
        )
        for _, row in table.iterrows()
    }
