"""What the study benchmarks share: the cubes' features, and a validation with no report."""

from __future__ import annotations

import argparse
from pathlib import Path

import pandas as pd

from spicula.features.settings import Settings
from spicula.io.tables import read_table
from spicula.studies.columns import input_columns, input_matrix
from spicula.studies.dataset import Dataset
from spicula.studies.feature_learner import FeatureLearner
from spicula.studies.labels import parse_labels
from spicula.studies.recipe import Recipe
from spicula.studies.validation import Task, Validated, validate
from spicula.workflows.extract import extract


def parser(description: str | None) -> argparse.ArgumentParser:
    found = argparse.ArgumentParser(description=description)
    found.add_argument("data", type=Path, help="the folder with cubes.csv")
    found.add_argument("--features", type=Path, help="its feature table, if already extracted")
    return found


def cubes(options: argparse.Namespace) -> pd.DataFrame:
    return read_table(options.features) if options.features else extract(options.data / "cubes.csv")


def validated(
    table: pd.DataFrame, recipe: Recipe, seed: int, repeats: int, final: bool = False
) -> tuple[Dataset, Validated]:
    labels = parse_labels(table["label"])
    data = Dataset.of(table, labels, labels.labelled)
    columns = input_columns(recipe, data.table, Settings())
    inputs = input_matrix(data.table, columns.names)
    task = Task(recipe.name, FeatureLearner(recipe, columns), inputs, recipe.validation.inner_folds)
    splits = data.splits(recipe.validation.model_copy(update={"repeats": repeats}), seed)
    return data, validate(task, data, splits, seed, final=final)
