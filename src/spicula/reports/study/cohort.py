"""The sections on the cohort, and on what else could explain the result."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from spicula.reports.study import methods
from spicula.reports.study.blocks import TEST, Block, Table, table
from spicula.studies.results import Study

_ONE_EACH = "Tests take one nodule of each patient, drawn at random."
_LOWEST_P = 30


def subgroups_section(study: Study) -> Iterator[Block]:
    if (found := study.tables.get("subgroups")) is not None:
        auc = {"auc": f"AUC of {study.recipes[0].recipe.name}", "size_auc": "Size alone"}
        caption = "Tested nodules. There is no AUC where a class has under three patients."
        yield table(
            _headed(found),
            {"variable": "Subgroup", "level": "", **study.data.classes, **auc},
            caption,
        )
    if (found := study.tables.get("acquisition")) is not None:
        headings = {
            "variable": "Acquisition fact",
            "auc": "Its AUC alone",
            "predicts": "Predicts the label",
        }
        yield table(
            found,
            headings,
            "All nodules. Three or more categories are scored by their share of positives in other "
            "patients, which tends to give an AUC under 0.5 where they tell nothing.",
        )


def cohort_section(study: Study) -> Iterator[Block]:
    yield methods.cohort(study)
    for part, rows in study.tables["cohort"].groupby("part", sort=False):
        title = f"{part} set".capitalize() if study.data.locked else ""
        yield table(
            _headed(rows),
            {"variable": title, "level": "", **study.data.classes, **TEST},
            f"Counts and means are of nodules; a patient can be in both classes. {_ONE_EACH}",
        )


def controls_section(study: Study) -> Iterator[Block]:
    note = f"{_ONE_EACH} q is p adjusted for the table's tests (Benjamini–Hochberg)."
    if (found := study.tables.get("location")) is not None:
        yield table(
            _headed(found),
            {"variable": "Whole-chest measure", "level": "", **study.data.classes, **TEST},
            note,
        )
    elif any(result.recipe.report.chest for result in study.recipes):
        yield "The whole-chest measures are empty, as they are on crops, so none is tested."
    if (found := study.tables.get("opposite_lung")) is not None:
        headings = {
            "feature": "Vessel feature",
            "compared": "Compared",
            "first_mean": "Mean of the first",
            "second_mean": "Of the second",
        }
        tests = (
            "Nodule against opposite lung by the paired t test, class against class by Student's. "
            "The opposite lung's tree is grown from a vessel and the nodule's from the nodule, so "
            "they can differ for that alone: look at whether both classes differ alike."
        )
        yield _lowest_p(found, headings, f"{tests} {note}")
    if (found := study.tables.get("features_against")) is not None:
        yield _lowest_p(
            found, {"feature": "Feature", "covariate": "Against", "within": "Within"}, note
        )


def _headed(frame: pd.DataFrame) -> pd.DataFrame:
    """With each variable named in its first row only."""
    return frame.assign(variable=frame["variable"].mask(frame["variable"].duplicated(), ""))


def _lowest_p(frame: pd.DataFrame, headings: dict[str, str], caption: str) -> Table:
    if len(frame) > _LOWEST_P:
        caption += f" These are the {_LOWEST_P} lowest p of {len(frame)}; results.json has all."
    return table(frame.sort_values("p", kind="stable").head(_LOWEST_P), headings | TEST, caption)
