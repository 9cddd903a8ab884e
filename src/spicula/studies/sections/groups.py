"""Covariates as groups of nodules, and tests of whether groups differ."""

from __future__ import annotations

import warnings
from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import stats

from spicula.core.errors import InputError
from spicula.core.geometry import Array
from spicula.studies.cells import as_numbers, words
from spicula.studies.columns import MAX_LEVELS, NEVER_INPUTS, column_named

# Numbers with no more values than this are categories, such as a thickness or a yes and no.
MAX_NUMBERED_LEVELS = 4
ACQUISITION = (
    *("site", "vendor", "manufacturer", "scanner", "kernel", "contrast", "kvp", "dose"),
    *("slice_thickness", "slice_thickness_mm", "pixel_spacing", "pixel_spacing_mm"),
)


def covariates(table: pd.DataFrame, usual: Iterable[str], named: Iterable[str]) -> list[str]:
    """Those of the usual columns that vary here, then those that a recipe names."""
    spelling = {column.lower().replace(" ", "_"): column for column in table.columns}
    found = [spelling[name] for name in usual if name in spelling]
    found = [c for c in found if len(set(words(table[c])) - {""}) > 1 and _groups_rows(table, c)]
    for name in named:
        if not _groups_rows(table, column := column_named(table, name)):
            raise InputError(
                f"The recipe names '{column}', whose values tell single patients apart. "
                "Name a column of numbers, or of categories that several patients share."
            )
        found.append(column)
    return list(dict.fromkeys(found))


def measure(column: pd.Series) -> Array | None:
    """The numbers of a continuous column; None for one of categories."""
    numbers = as_numbers(column)
    if numbers is None or len(np.unique(numbers[np.isfinite(numbers)])) <= MAX_NUMBERED_LEVELS:
        return None
    return np.where(np.isfinite(numbers), numbers, np.nan)


def levels(column: pd.Series) -> dict[str, Array]:
    """A mask of rows for each category, or for each third of a continuous column."""
    if (numbers := measure(column)) is None:
        cells = words(column)
        spelling = dict(zip(cells, column, strict=True))
        return {_shown(spelling[word]): cells == word for word in sorted(set(cells) - {""})}
    cuts = np.unique(np.nanquantile(numbers, [0, 1 / 3, 2 / 3, 1], method="lower"))[:-1]
    cuts = cuts[cuts > np.nanmin(numbers)] if len(cuts) > 1 else cuts
    bands = np.where(np.isnan(numbers), -1, np.searchsorted(cuts, numbers))
    masks = [bands == band for band in np.unique(bands[bands >= 0])]
    ends = [dict.fromkeys(f"{end(numbers[mask]):.4g}" for end in (min, max)) for mask in masks]
    return {" to ".join(both): mask for both, mask in zip(ends, masks, strict=True)}


def means_differ(groups: Iterable[Array]) -> tuple[str, float]:
    """The test's name and p: Student's t for two groups, analysis of variance for more."""
    samples = [kept for group in groups if len(kept := group[np.isfinite(group)]) > 1]
    name = "ANOVA" if len(samples) > 2 else "t"
    if len(samples) < 2 or not any(np.ptp(sample) for sample in samples):
        return name, np.nan
    with warnings.catch_warnings():
        # One constant group among others makes SciPy fear for its precision.
        warnings.simplefilter("ignore", RuntimeWarning)
        return name, float(stats.f_oneway(*samples).pvalue)


def counts_differ(counts: Array, *, exact: bool) -> tuple[str, float]:
    """Fisher's test if `exact` or if a cell expects under five; else χ²."""
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    if min(counts.shape) < 2:
        return "Fisher", np.nan
    if not exact and stats.contingency.expected_freq(counts).min() >= 5:
        return "χ²", float(stats.chi2_contingency(counts, correction=False).pvalue)
    if counts.shape == (2, 2):
        return "Fisher", float(stats.fisher_exact(counts).pvalue)
    sampled = stats.MonteCarloMethod(rng=np.random.default_rng(0))
    return "Fisher", float(stats.fisher_exact(counts, method=sampled).pvalue)


def spearman(first: Array, second: Array) -> tuple[float, float]:
    """The rank correlation and its p, over the rows that have both."""
    both = ~np.isnan(first + second)
    if both.sum() < 4 or not (np.ptp(first[both]) and np.ptp(second[both])):
        return np.nan, np.nan
    found = stats.spearmanr(first[both], second[both])
    return float(found.statistic), float(found.pvalue)


def with_q(table: pd.DataFrame) -> pd.DataFrame:
    """Beside `p`, the Benjamini–Hochberg `q` over the table's tests."""
    if table.empty:
        return table
    known = table["p"].dropna()
    return table.assign(q=pd.Series(stats.false_discovery_control(known), known.index, float))


def _groups_rows(table: pd.DataFrame, column: str) -> bool:
    """A text that few rows share may be a name, and must not reach a report."""
    count = len(set(words(table[column])))
    shared = count <= min(MAX_LEVELS, len(table) / 2)
    return column not in NEVER_INPUTS - {"split"} and (
        shared or as_numbers(table[column]) is not None
    )


def _shown(cell: object) -> str:
    return f"{cell:g}" if isinstance(cell, float) else str(cell).strip()
