"""A recipe's selector and classifiers, trained on feature columns."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from spicula.core.geometry import Array
from spicula.studies.classifier_graphs import write_margin
from spicula.studies.classifiers import KINDS, Classifier, fit_classifier
from spicula.studies.columns import Columns, family_of
from spicula.studies.graph import Graph
from spicula.studies.learner import Candidate, Export
from spicula.studies.preparation import Preparation, prepare
from spicula.studies.recipe import Recipe
from spicula.studies.stable import StabilityFilter
from spicula.studies.wording import describe_fitting


@dataclass(frozen=True)
class FeatureScorer:
    columns: Columns
    preparation: Preparation
    classifier: Classifier

    @property
    def selected(self) -> list[str]:
        preparation = self.preparation
        return [self.columns.names[column] for column in preparation.used[preparation.forced :]]

    def margin(self, inputs: Array) -> Array:
        return self.classifier.margin(self.preparation.apply(inputs))

    def export(self) -> Export:
        graph, needed = Graph(), self._needed()
        parts = [graph.input(name, len(columns)) for name, columns in needed.items() if columns]
        joined = graph.op("Concat", *parts, axis=1)
        place = {column: n for n, column in enumerate(itertools.chain(*needed.values()))}

        def gathered(columns: Array) -> str:
            return graph.op("Gather", joined, [place[column] for column in columns], axis=1)

        preparation = self.preparation
        sites = gathered(preparation.sites) if len(preparation.sites) else None
        prepared = preparation.write(graph, gathered(preparation.used), sites)
        margin = write_margin(graph, self.classifier, prepared)
        names = ([self.columns.names[column] for column in columns] for columns in needed.values())
        return Export(graph.finish(margin, "margin"), *names)

    def feed(self, inputs: Array) -> Mapping[str, Array]:
        return {name: inputs[:, columns] for name, columns in self._needed().items()}

    def _needed(self) -> dict[str, list[int]]:
        """Spicula extracts its own features again to predict; the user's table gives the rest."""
        columns = [*self.preparation.used, *self.preparation.sites]
        names = self.columns.names
        return {
            "features": [column for column in columns if family_of(names[column])],
            "covariates": [column for column in columns if not family_of(names[column])],
        }


@dataclass(frozen=True)
class FeatureLearner:
    recipe: Recipe
    columns: Columns
    stability: StabilityFilter | None = None

    @property
    def candidates(self) -> list[Candidate]:
        select, most = self.recipe.select, int(self.columns.features.sum())
        selects = most and select.method != "none"
        counts = sorted({min(count, most) for count in select.count}) if selects else [None]
        return [
            Candidate(name, dict(zip(grid, values, strict=True)), count)
            for name, given in self.recipe.classifiers.items()
            for grid in [{**KINDS[name].grid, **given}]
            for count in counts
            for values in itertools.product(*grid.values())
        ]

    @property
    def description(self) -> str:
        return describe_fitting(self.recipe, self.columns)

    def prepare(
        self, inputs: Array, y: Array, patients: Array, seed: int
    ) -> tuple[Preparation, Array]:
        allowed = self.stability.passes(patients) if self.stability else np.array(True)
        return prepare(inputs, y, self.columns, allowed, self.recipe.select, seed)

    def train(
        self, inputs: Array, y: Array, patients: Array, candidates: Sequence[Candidate], seed: int
    ) -> list[FeatureScorer]:
        preparation, prepared = self.prepare(inputs, y, patients, seed)
        scorers = []
        for candidate in candidates:
            width = candidate.count and preparation.forced + candidate.count
            classifier = fit_classifier(
                candidate.classifier, candidate.parameters, prepared[:, :width], y, seed
            )
            scorers.append(
                FeatureScorer(self.columns, preparation.narrowed(candidate.count), classifier)
            )
        return scorers
