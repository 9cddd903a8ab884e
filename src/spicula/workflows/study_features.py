"""The features that a study's recipes need: from its table if they are there, else extracted."""

from __future__ import annotations

import tempfile
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from spicula.core.errors import InputError
from spicula.core.geometry import Array
from spicula.features import catalogue
from spicula.features.settings import Settings
from spicula.studies.columns import families_needed, family_of, is_feature
from spicula.studies.recipe import Recipe
from spicula.workflows.extract import extract
from spicula.workflows.segment import segment
from spicula.workflows.study_sources import Sources

_EMPTY = (
    "A whole family of its features is empty, as when the image ends within the nodule or a "
    "joined table lacks the row."
)
_CASE_COLUMNS = ["id", "image", "mask", "x", "y", "z", "segment", "series"]


@dataclass
class FeatureTables:
    """Each table has every row of the sources, and an `error`. Only `wanted` are extracted."""

    sources: Sources
    wanted: Array
    jobs: int | None
    scheduler: str | None
    provenance: dict[str, Any] = field(init=False)
    _tables: dict[tuple[Settings, str | None], pd.DataFrame] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.provenance = dict(self.sources.provenance)

    def settings(self, recipe: Recipe | None = None) -> Settings:
        """The table's own, with what the recipe changes."""
        own = self.sources.provenance.get("settings", {})
        return Settings.parse(own | (recipe.settings if recipe else {}))

    def table(self, recipe: Recipe, outlines: str | None = None) -> pd.DataFrame:
        return self._tables[self.settings(recipe), outlines]

    def gather(self, recipes: Sequence[Recipe]) -> None:
        """Extracts once for each choice of settings and outlines."""
        needs: dict[tuple[Settings, str | None], set[str]] = defaultdict(set)
        present = list(self.sources.table.columns)
        for recipe in recipes:
            own = needs[self.settings(recipe), None]
            # Extraction is also what finds size and patients, and whether each image can be read.
            own |= (
                {"shape"} if recipe.network is not None else set(families_needed(recipe, present))
            )
            for comparison in recipe.compare:
                variant = recipe.changed_by(comparison)
                for outlines in (
                    comparison.outlines,
                    comparison.test_outlines or comparison.outlines,
                ):
                    needs[self.settings(variant), outlines] |= set(
                        families_needed(variant, present)
                    )
        if any(recipe.report.chest for recipe in recipes):
            needs[self.settings(recipes[0]), None] |= {"chest", "vessels"}
        with tempfile.TemporaryDirectory() as scratch:
            cohorts = {
                method: self._outlined(method, scratch)
                for method in {key[1] for key in needs} - {None}
            }
            for (settings, method), families in needs.items():
                self._tables[settings, method] = self._with(families, settings, cohorts.get(method))

    def cases(self, purpose: str, rows: Array) -> pd.DataFrame:
        """These rows as a plain cohort table."""
        table = self.sources.table
        if "image" not in table:
            raise InputError(
                f"The table has no 'image' column, which is needed for {purpose}. Give the cohort "
                "table, or a recipe whose columns the table has."
            )
        return table.loc[rows, table.columns.intersection(_CASE_COLUMNS)]

    def _outlined(self, method: Any, scratch: str) -> pd.DataFrame:
        cases = self.cases(f"{method} outlines", self.wanted)
        found = segment(
            cases,
            out=f"{scratch}/{method}",
            method=method,
            jobs=self.jobs,
            scheduler=self.scheduler,
        )
        # Without its click, a row that could not be outlined fails, and gets no other outline.
        return found[found.columns.intersection(["id", "image", "mask", "series"])].set_axis(
            cases.index
        )

    def _with(
        self, families: Collection[str], settings: Settings, cases: pd.DataFrame | None
    ) -> pd.DataFrame:
        table = self.sources.table
        if cases is not None or settings != self.settings():
            table = table[[column for column in table.columns if not family_of(column)]]
        missing = catalogue.checked(set(families) - set(map(family_of, table.columns)))
        if self.sources.regroup and "image" in table:
            missing = missing or ("shape",)
        errors = table["error"] if "error" in table else pd.Series(index=table.index, dtype="str")
        if missing:
            cases = (
                self.cases(f"the {missing[0]} features", self.wanted) if cases is None else cases
            )
            found = self._extracted(cases, missing, settings).reindex(table.index)
            errors = errors.fillna(found["error"])
            table = pd.concat(
                [table, found[found.columns.difference(table.columns, sort=False)]], axis=1
            )
        errors = errors.mask(errors.isna() & _unmeasured(table, families, settings), _EMPTY)
        return pd.concat(
            [table.drop(columns="error", errors="ignore"), errors.rename("error")], axis=1
        )

    def _extracted(
        self, cases: pd.DataFrame, families: Sequence[str], settings: Settings
    ) -> pd.DataFrame:
        version = self.sources.provenance.get("feature_version", catalogue.FEATURE_VERSION)
        if version != catalogue.FEATURE_VERSION:
            raise InputError(
                f"The table's features are of version {version}, and cannot be mixed with this "
                "release's. Extract it again, or give the cohort table."
            )
        found = extract(
            cases, families=families, settings=settings, jobs=self.jobs, scheduler=self.scheduler
        )
        if found["error"].notna().all():
            id, error = found[["id", "error"]].iloc[0]
            raise InputError(
                f"No row's {families[0]} features could be extracted. Row {id}: {error}"
            )
        if not any(map(family_of, self.sources.table.columns)):
            self.provenance = self.provenance or found.attrs["spicula"]
        found.attrs = {}
        return found.set_axis(cases.index)


def _unmeasured(table: pd.DataFrame, families: Collection[str], settings: Settings) -> pd.Series:
    """Rows with no value in a whole family. One of them would cost a small cohort that family."""
    whole = [catalogue.columns([family], settings) for family in families if family != "chest"]
    features = [column for column in table.columns if is_feature(column)]
    groups = [*whole, features, [column for column in features if not family_of(column)]]
    empty = pd.Series(False, table.index)
    for columns in groups:
        if columns and set(columns) <= set(table.columns):
            empty |= table[columns].isna().all(axis=1)
    return empty
