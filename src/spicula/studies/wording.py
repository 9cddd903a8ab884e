"""A recipe's steps in the words of a methods section."""

from __future__ import annotations

from collections.abc import Iterable

from spicula.studies.classifiers import KINDS
from spicula.studies.columns import Columns
from spicula.studies.dataset import Dataset
from spicula.studies.learner import Candidate
from spicula.studies.recipe import Recipe, Validation

_SELECTORS = {
    "pca_vip": "the PCA-VIP score",
    "mrmr": "minimum redundancy and maximum relevance (F statistic over mean correlation)",
    "t_test": "Student's t test",
    "wilcoxon": "the Wilcoxon rank-sum test",
    "lasso": "their order of entry into the LASSO",
}


def listed(items: Iterable[object], word: str = "and") -> str:
    *first, last = [f"{item:g}" if isinstance(item, float) else str(item) for item in items]
    return f"{', '.join(first)} {word} {last}" if first else last


def classifier_title(name: str) -> str:
    return KINDS[name].title if name in KINDS else name


def describe_candidate(candidate: Candidate) -> str:
    details = [f"{key} {value:g}" for key, value in candidate.parameters.items()]
    details += [f"{candidate.count} features"] if candidate.count else []
    title = classifier_title(candidate.classifier)
    return f"{title} ({', '.join(details)})" if details else title


def describe_validation(data: Dataset, validation: Validation) -> str:
    if data.locked:
        patients = len(set(data.patients[data.tested]))
        return f"a locked test set of {data.tested.sum()} nodules in {patients} patients"
    if data.leave_out:
        return f"leaving out each {data.leave_out} in turn"
    repeats = f", repeated {validation.repeats} times" if validation.repeats > 1 else ""
    return f"stratified {validation.folds}-fold cross-validation by patient{repeats}"


def describe_fitting(recipe: Recipe, columns: Columns) -> str:
    plural = "s" if len(recipe.covariates) > 1 else ""
    covariates = (
        f", and the covariate{plural} {listed(recipe.covariates)}" if recipe.covariates else ""
    )
    sentences = [
        f"The inputs were {columns.features.sum():,} features{covariates}.",
        describe_gaps(),
        describe_stability(recipe),
        describe_combat(recipe),
        describe_scaling(),
        describe_selection(recipe),
        describe_classifiers(recipe),
    ]
    return " ".join(filter(None, sentences))


def describe_gaps() -> str:
    return (
        "A feature that was constant, or empty in over 1% of the training rows, was dropped, "
        "unless its being empty is a finding (such as no attached vessel). Other gaps were filled "
        "from random training rows while fitting, and with the training median while scoring."
    )


def describe_stability(recipe: Recipe) -> str:
    if not recipe.stable:
        return ""
    return (
        f"Features were kept if their ICC(2,1) was at least {recipe.stable.min_icc:g} in repeated "
        f"measurements ({listed(path.name for path in recipe.stable.tables)}), estimated without "
        "the test patients."
    )


def describe_combat(recipe: Recipe) -> str:
    if not recipe.combat:
        return ""
    return (
        f"Features were harmonised by {recipe.combat} with ComBat, estimated on the training rows "
        f"with the class as a covariate and applied without it; a {recipe.combat} with under three "
        "training rows was left as it was."
    )


def describe_scaling() -> str:
    return "Inputs were scaled to a mean of 0 and an SD of 1."


def describe_selection(recipe: Recipe) -> str:
    select, sentences = recipe.select, []
    count = listed(sorted(set(select.count)), "or")
    if select.max_correlation:
        sentences.append(
            f"Of features correlated above {select.max_correlation:g}, the one with the greatest "
            "t statistic was kept."
        )
    if select.method == "pca":
        sentences.append(f"Features were reduced to {count} principal components.")
    elif select.method != "none":
        sentences.append(
            f"Features were ranked by {_SELECTORS[select.method]}, and the best {count} kept."
        )
    return " ".join(sentences) or "No features were selected: the classifier saw all."


def describe_classifiers(recipe: Recipe) -> str:
    described = []
    for name, given in recipe.classifiers.items():
        grid = {**KINDS[name].grid, **given}
        values = "; ".join(f"{key} {listed(tried, 'or')}" for key, tried in grid.items())
        described.append(f"{KINDS[name].title} ({values})" if values else KINDS[name].title)
    text = f"The classifier{'s were' if len(described) > 1 else ' was'} {listed(described)}."
    return f"{text} Gamma is divided by the number of inputs." if "gamma" in text else text
