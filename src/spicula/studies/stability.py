"""How well each feature, and each family, agrees between tables of the same nodules."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from spicula.core.geometry import Array
from spicula.studies.columns import PYRADIOMICS, family_of
from spicula.studies.icc import icc

# Where each of Koo and Li's (2016) grades begins.
GRADES = {"poor": -np.inf, "moderate": 0.5, "good": 0.75, "excellent": 0.9}


@dataclass(frozen=True)
class Stability:
    """`values` is `[nodules, tables, features]`, and `design` says in words how they came about."""

    values: Array
    tables: Sequence[str]
    names: Sequence[str]
    design: str
    notices: Sequence[str]

    @cached_property
    def features(self) -> pd.DataFrame:
        """`partly_empty` counts the nodules that have a value in some tables but not in all."""
        agreement, empty = icc(self.values), np.isnan(self.values)
        return pd.DataFrame(
            {
                "feature": self.names,
                "icc": agreement.icc,
                "icc_low": agreement.low,
                "icc_high": agreement.high,
                "nodules": agreement.subjects,
                "partly_empty": (empty.any(axis=1) & ~empty.all(axis=1)).sum(axis=0),
                "family": [_family(name) for name in self.names],
            }
        )

    @cached_property
    def against_first(self) -> pd.DataFrame:
        """Each family's median ICC between the first table and each other one, a row for each."""
        pairs = [icc(self.values[:, [0, other]]).icc for other in range(1, len(self.tables))]
        return pd.DataFrame(pairs).T.groupby(self.features["family"], sort=False).median().T


def summarised(features: pd.DataFrame, by: str = "family") -> pd.DataFrame:
    """Rows of `icc.csv`, in groups. The shares are of the features that have an ICC."""
    rows = []
    for name, group in features.groupby(by, sort=False):
        known = group.dropna(subset="icc")
        low, median, high = known["icc"].quantile([0.25, 0.5, 0.75])
        rows.append(
            {
                by: name,
                "features": len(group),
                "with_icc": len(known),
                "median": median,
                "median_low": low,
                "median_high": high,
                "good": (known["icc"] >= GRADES["good"]).mean(),
                "surely_good": (known["icc_low"] >= GRADES["good"]).mean(),
                "excellent": (known["icc"] >= GRADES["excellent"]).mean(),
            }
        )
    return pd.DataFrame(rows)


def _family(name: str) -> str:
    if found := PYRADIOMICS.fullmatch(name):
        return family_of(name) or f"pyradiomics {found[1]}"
    return family_of(name) or "other"
