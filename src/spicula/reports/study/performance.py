"""The sections on how well the models do."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from spicula.reports.study import curves
from spicula.reports.study.blocks import DECISIONS, Block, table
from spicula.studies.auc import SIZE_RATIO
from spicula.studies.results import Study
from spicula.studies.wording import classifier_title


def result_section(study: Study) -> Iterator[Block]:
    models = _titled(study.models)
    headings = {
        "name": "Model",
        "auc": "AUC (95% interval)",
        "less_size": "Difference from size",
        "less_size_p": "p",
    }
    caption = "A recipe's AUC includes its choice of classifier, made anew in each training part."
    if not study.data.locked:
        caption += (
            " Intervals from cross-validation can be too narrow; a locked test set's are not."
        )
    if site := study.data.leave_out:
        caption += (
            f" AUCs are over pairs of nodules of one {site}; each one's own is under Subgroups."
        )
    if study.size:
        caption += (
            f" Size-matched: over the {models['size_matched_pairs'].iloc[0]:,} pairs of the two "
            f"classes whose larger diameter is under {SIZE_RATIO} times the smaller."
        )
    yield table(
        models.query("kind != 'classifier'"),
        headings | {"size_matched_auc": "Size-matched AUC"},
        caption,
    )
    yield [curves.roc(study), curves.score_by_size(study)] if study.size else [curves.roc(study)]
    if len(others := models.query("kind != 'size'")) > 1:
        first = f"Difference from {models['name'].iloc[0]}"
        yield table(
            others.iloc[1:],
            {
                "name": "Model",
                "auc": "AUC",
                "less_first": first,
                "less_first_p": "p",
                "size_matched_auc": "Size-matched AUC",
            },
            "On the same splits. The best classifier's AUC is optimistic: report the recipe's.",
        )


def decisions_section(study: Study) -> Iterator[Block]:
    models = _titled(study.models)
    yield table(
        models,
        {"name": "Model", **DECISIONS, "f_measure": "F-measure"},
        "At thresholds set in the training parts. The F-measure is the harmonic mean of "
        "sensitivity and specificity.",
    )
    yield table(
        models,
        {"name": "Model", "brier": "Brier score", "calibration_slope": "Calibration slope"},
    )
    yield [curves.calibration(study), curves.decision_curve(study)]


def comparators_section(study: Study) -> Iterator[Block]:
    if (found := study.tables.get("comparators")) is None:
        return
    model = study.recipes[0].recipe.name
    yield table(
        found,
        {
            "name": "",
            "nodules": "Nodules",
            "auc": "AUC",
            "model_auc": f"AUC of {model}",
            "less_model": "Difference from the model",
            "less_model_p": "p",
        },
        "Each on the tested nodules for which it has a score, beside the model on the same ones.",
    )
    if len(readers := found.query("kind == 'reader'")):
        yield table(
            readers,
            {
                "name": "",
                **DECISIONS,
                "decision_auc": "AUC of the calls",
                "model_decision_auc": "Of the model's calls",
            },
            "A reader who scores 3, not sure, makes no positive call.",
        )


def _titled(models: pd.DataFrame) -> pd.DataFrame:
    """With each classifier's name in words, and size called as in the rest of the report."""
    parts = models["name"].str.rpartition(": ")
    spelled = parts[0] + ": " + parts[2].map(classifier_title)
    names = models["name"].mask(models["kind"] == "classifier", spelled)
    return models.assign(name=names.mask(models["kind"] == "size", "size alone"))
