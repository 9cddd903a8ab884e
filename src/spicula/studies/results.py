"""What a study returns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from spicula.core.geometry import Array
from spicula.features.settings import Settings
from spicula.models.file import Model
from spicula.studies.dataset import Dataset
from spicula.studies.recipe import Recipe
from spicula.studies.sections.clustering import Clustering
from spicula.studies.validation import Predictions, Validated


@dataclass(frozen=True, eq=False)
class RecipeResult:
    """`tables` may hold `features`, `counts`, `dropped`, `comparisons` and `clusters`."""

    recipe: Recipe
    settings: Settings
    run: Validated
    model: Model
    tables: Mapping[str, pd.DataFrame]
    clustering: Clustering | None = None


@dataclass(frozen=True, eq=False)
class Study:
    """`models` has a row for each recipe, for size alone and for each classifier.

    `predictions` has one for each tested nodule. `tables` may hold `comparators`, `subgroups`,
    `acquisition`, `cohort`, `location`, `opposite_lung` and `features_against`.
    """

    models: pd.DataFrame
    predictions: pd.DataFrame
    tables: Mapping[str, pd.DataFrame]
    recipes: Sequence[RecipeResult]
    notices: Sequence[str]
    # Each labelled row's `id`, and the `error` for which it was left out, if it was.
    rows: pd.DataFrame
    data: Dataset
    size: Predictions | None
    # Each formula's and reader's scores of the tested rows, NaN where it has none.
    comparators: Mapping[str, Array]
    # How the features were extracted; empty if the table did not say.
    provenance: Mapping[str, Any]
    seed: int

    @property
    def auc(self) -> float:
        """Of the whole first recipe, its choice of classifier included."""
        return float(self.models["auc"].iloc[0])

    @property
    def model(self) -> Model:
        """The first recipe's, trained on every row outside a locked test set."""
        return self.recipes[0].model

    def __repr__(self) -> str:
        shown = self.models.query("kind != 'classifier'").itertuples()
        lines = [f"{m.name}: AUC {m.auc:.3f} ({m.auc_low:.3f} to {m.auc_high:.3f})" for m in shown]
        return "\n".join([*lines, *self.notices])
