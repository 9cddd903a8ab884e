"""Which columns of a table a recipe reads, as one matrix of numbers."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from spicula.core.errors import InputError
from spicula.core.geometry import Array
from spicula.features import catalogue
from spicula.features.settings import Settings
from spicula.studies.cells import as_numbers, mostly_numbers, words
from spicula.studies.recipe import Recipe

# pyradiomics names a feature <image type>_<class>_<name>.
PYRADIOMICS = re.compile(
    r"(?!diagnostics_).+_(shape|shape2d|firstorder|glcm|glrlm|glszm|gldm|ngtdm)_\w+", re.IGNORECASE
)
NEVER_INPUTS = {"id", "patient", "label", "split", "image", "mask", "warnings", "error"}
MAX_LEVELS = 30


@dataclass(frozen=True)
class Columns:
    """The columns of an input matrix. Each array is boolean, with an entry per name."""

    names: Sequence[str]
    # Covariates, which bypass the selector.
    forced: Array
    # Where the catalogue declares that an empty value is a finding.
    findings: Array
    # ComBat's `column=level` indicators, which no classifier sees.
    sites: Array

    @property
    def features(self) -> Array:
        """What the selector chooses from."""
        return ~(self.forced | self.sites)

    @property
    def clinical(self) -> Array:
        """Covariates that are not measured in the image, so that its end cannot empty them."""
        clinical = self.forced.copy()
        for place in np.flatnonzero(clinical).tolist():
            clinical[place] = not is_measured(self.names[place])
        return clinical


def family_of(column: str) -> str | None:
    family, dot, _ = column.partition(".")
    return family if dot and family in catalogue.FAMILIES else None


def is_feature(column: str) -> bool:
    """Whether it describes the nodule's image. Whole-chest measures are controls, not features."""
    return family_of(column) not in (None, "chest") or bool(PYRADIOMICS.fullmatch(column))


def is_measured(column: str) -> bool:
    """Whether it comes from the image: a feature, or a whole-chest measure."""
    return bool(family_of(column)) or is_feature(column)


def families_needed(recipe: Recipe, present: Iterable[str]) -> tuple[str, ...]:
    """Those that the recipe names; for a bare wildcard, those of the table, else the default."""
    present = [column for column in present if is_feature(column)]
    named = {
        family for name in [*recipe.columns, *recipe.covariates] if (family := family_of(name))
    }
    if any(map(_is_open, recipe.columns)):
        own = {family for column in present if (family := family_of(column))}
        named |= set(recipe.families or (own if present else catalogue.DEFAULT_FAMILIES))
    return catalogue.checked(named)


def matching(recipe: Recipe, present: Sequence[str]) -> list[str]:
    """The columns that the recipe's patterns choose, in the table's order.

    A pattern that starts with a wildcard matches features only, and only the recipe's families if
    it has any: `*` must not sweep up a rating, a fold number or a copy of the label.
    """
    features = [
        column
        for column in present
        if (family_of(column) in recipe.families if recipe.families else is_feature(column))
    ]
    others = [column for column in present if column not in NEVER_INPUTS]
    chosen: set[str] = set()
    for pattern in recipe.columns:
        pool = features if _is_open(pattern) else others
        found = {column for column in pool if fnmatchcase(column.lower(), pattern.lower())}
        if not found:
            raise InputError(
                f"Recipe '{recipe.name}': no column that can be an input matches '{pattern}'. "
                f"Change `columns`; the table has such as {', '.join((features or others)[:4])}."
            )
        chosen |= found
    return [column for column in present if column in chosen]


def input_columns(recipe: Recipe, table: pd.DataFrame, settings: Settings) -> Columns:
    covariates = [name for column in recipe.covariates for name in _encoded(table, column)]
    features = [name for name in matching(recipe, list(table.columns)) if name not in covariates]
    sites = _indicators(table, column_named(table, recipe.combat)) if recipe.combat else []
    findings = {
        f"{family}.{feature.name}"
        for family in {family_of(name) for name in features}
        if family
        for feature in catalogue.declared(family, settings)
        if feature.empty_is_finding
    }
    if set(sites) & set(covariates):
        raise InputError(
            f"Recipe '{recipe.name}' both removes the effect of '{recipe.combat}' and learns from "
            "it. Take it out of `combat` or of `covariates`."
        )
    names = [*covariates, *features, *sites]
    place = np.arange(len(names))
    return Columns(
        names,
        forced=place < len(covariates),
        findings=np.array([name in findings for name in names], bool),
        sites=place >= len(names) - len(sites),
    )


def input_matrix(table: pd.DataFrame, names: Sequence[str]) -> Array:
    """`[rows, names]`, NaN where a cell is empty or infinite."""
    types = table.dtypes.to_dict()
    plain = np.array([name in types and types[name].kind in "fiub" for name in names], bool)
    matrix = np.empty((len(table), len(names)))
    matrix[:, plain] = table[list(np.array(names)[plain])].to_numpy(float, na_value=np.nan)
    for place in np.flatnonzero(~plain).tolist():
        if (name := names[place]) in types:
            matrix[:, place] = _numbers(table, name)
        else:
            column, _, level = name.partition("=")
            cells = words(table[column_named(table, column)])
            matrix[:, place] = np.where(cells == "", np.nan, cells == level)
    matrix[np.isinf(matrix)] = np.nan
    return matrix


def column_named(table: pd.DataFrame, name: str) -> str:
    """The table's own spelling of a column that a recipe names."""
    found = next((column for column in table.columns if column.lower() == name.lower()), None)
    if found is None:
        others = [column for column in table.columns if not is_feature(column)]
        raise InputError(
            f"The recipe names the column '{name}', which the table lacks. "
            f"Besides features it has: {', '.join(others[:40])}."
        )
    return found


def _is_open(pattern: str) -> bool:
    return pattern.startswith(("*", "?", "["))


def _encoded(table: pd.DataFrame, name: str) -> list[str]:
    column = column_named(table, name)
    if column in NEVER_INPUTS:
        raise InputError(f"'{column}' cannot be an input. Take it out of the recipe's covariates.")
    if (words(table[column]) == "").all():
        raise InputError(f"The covariate '{column}' is empty. Fill it in, or take it out.")
    return [column] if mostly_numbers(table[column]) else _indicators(table, column)


def _indicators(table: pd.DataFrame, column: str) -> list[str]:
    levels = sorted(set(words(table[column])) - {""})
    if len(levels) > MAX_LEVELS or 2 * len(levels) > len(table) or column in NEVER_INPUTS:
        raise InputError(
            f"'{column}' has {len(levels)} different values, and cannot serve as a category. "
            f"Use a column whose values, {MAX_LEVELS} at most, several patients share."
        )
    return [f"{column}={level}" for level in levels]


def _numbers(table: pd.DataFrame, column: str) -> Array:
    if (numbers := as_numbers(table[column])) is None:
        wrong = pd.to_numeric(table[column], errors="coerce").isna() & (words(table[column]) != "")
        row = table[wrong].iloc[0]
        raise InputError(
            f"Row {row['id']}: {column} is '{row[column]}', not a number. Correct or empty the "
            "cell; a column of categories goes under the recipe's `covariates`."
        )
    return numbers
