"""What a run answers of the CLEAR checklist (Kocak et al., Insights into Imaging 2023)."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from spicula.reports.study import methods
from spicula.reports.study.blocks import Block, table
from spicula.studies import wording
from spicula.studies.feature_learner import FeatureLearner
from spicula.studies.results import Study

_ITEMS = 58


def checklist_section(study: Study) -> Iterator[Block]:
    items = clear_items(study)
    rest = sorted(set(range(1, _ITEMS + 1)) - set(items["item"]))
    yield table(
        items,
        {"item": "Item", "topic": "Topic", "answer": "This study"},
        f"CLEAR: Kocak et al., Insights into Imaging 2023. "
        f"Only the authors can answer items {wording.listed(rest)}.",
    )


def clear_items(study: Study) -> pd.DataFrame:
    """`item`, `topic` and `answer`, for the first recipe."""
    data, first, model = study.data, study.recipes[0], study.models.iloc[0]
    recipe = first.recipe
    beside = [*(["size alone"] if study.size else []), *study.comparators]
    checks = ["size matching"] if study.size else []
    checks += [
        f"the AUC of {fact} alone"
        for fact in study.tables.get("acquisition", {}).get("variable", ())
    ]
    checks += [f"ComBat by {recipe.combat}"] if recipe.combat else []
    items = {
        7: ("Guidelines", "This checklist."),
        15: ("Data split", methods.validation(study)),
        17: ("Predictors other than radiomics", f"{', '.join(recipe.covariates) or 'None'}."),
        30: ("Class imbalance", f"{data.y.mean():.0%} {data.positive}; no resampling or weights."),
        35: ("Training and tuning", methods.tuning(first)),
        36: (
            "Confounders",
            f"Examined by {wording.listed(checks)}." if checks else "Not examined.",
        ),
        37: ("Choice of the model", methods.final_model(study, first)),
        38: ("Testing", f"By {wording.describe_validation(data, recipe.validation)}."),
        39: ("Measures of performance", methods.measures(study)),
        40: ("Uncertainty", "95% intervals that treat the patient as the unit."),
        41: ("Statistical comparison", methods.tests()),
        42: ("Comparators", f"Set beside {wording.listed(beside)}." if beside else "None."),
        44: ("Baseline characteristics", "See Cohort."),
        45: ("Flow of cases", methods.cohort(study)),
        47: (
            "Performance",
            f"AUC {model['auc']:.3f} ({model['auc_low']:.3f} to {model['auc_high']:.3f}).",
        ),
        48: ("Results of the comparators", "See Result." if beside else "None."),
        55: ("Settings to share", "results.json holds each recipe and its extraction settings."),
        56: ("Code to share", methods.software(study)),
        57: ("Model to share", "model.spicula."),
        58: ("A ready system", "spicula predict and spicula analyze run that model."),
    }
    if isinstance(learner := first.run.task.learner, FeatureLearner):
        items |= _feature_items(study, learner)
    else:
        items[34] = ("Algorithm", learner.description)
    return pd.DataFrame(
        [(n, *items[n]) for n in sorted(items)], columns=["item", "topic", "answer"]
    )


def _feature_items(study: Study, learner: FeatureLearner) -> dict[int, tuple[str, str]]:
    first, columns = study.recipes[0], learner.columns
    count = columns.features.sum()
    items = {
        25: ("Extraction", methods.extraction(study, first)),
        27: (
            "Number of features",
            f"{count:,}, of which {len(first.tables.get('dropped', ())):,} too often empty.",
        ),
        29: ("Missing data", wording.describe_gaps()),
        32: ("Scaling", wording.describe_scaling()),
        33: ("Dimension reduction", wording.describe_selection(first.recipe)),
        34: ("Algorithm", wording.describe_classifiers(first.recipe)),
        43: ("Interpretation", "Each leading feature's direction and own AUC."),
        46: ("Feature statistics", "See Features and model."),
    }
    if first.recipe.stable:
        items[31] = ("Reliability of the features", wording.describe_stability(first.recipe))
    if study.provenance and first.model.card.features:
        items[22] = (
            "Resampling",
            f"Image and mask, linearly, to {first.settings.spacing_mm:g} mm.",
        )
        items[26] = (
            "Feature classes",
            "The families named in item 25, as Spicula's reference defines them.",
        )
        items[28] = ("Other settings", "At their defaults, unless named in item 25.")
    return items
