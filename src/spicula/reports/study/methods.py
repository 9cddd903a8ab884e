"""The methods paragraph, written from the settings that were used."""

from __future__ import annotations

from importlib.metadata import version
from itertools import compress

from spicula.core.version import VERSION
from spicula.studies.auc import SIZE_RATIO
from spicula.studies.columns import family_of
from spicula.studies.feature_learner import FeatureLearner
from spicula.studies.results import RecipeResult, Study
from spicula.studies.wording import describe_candidate, describe_validation, listed


def methods(study: Study) -> list[str]:
    """Paragraphs: the cohort and validation, each recipe, and the statistics."""
    recipes = [
        f"Recipe '{result.recipe.name}'. {extraction(study, result)} "
        f"{result.run.task.learner.description} {tuning(result)} {final_model(study, result)}"
        for result in study.recipes
    ]
    return [
        f"{cohort(study)} {validation(study)}",
        *recipes,
        f"{measures(study)} {tests()} {software(study)}",
    ]


def cohort(study: Study) -> str:
    data = study.data
    text = (
        f"The study had {len(data.y):,} nodules in {len(set(data.patients)):,} patients: "
        f"{data.y.sum():,} {data.positive} (the positive class) and {(~data.y).sum():,} "
        f"{data.negative}."
    )
    reasons = {"had no label": data.unlabelled, "could not be measured": data.failed}
    if left_out := [f"{count:,} {reason}" for reason, count in reasons.items() if count]:
        text += f" Of {data.rows_given:,} rows, {listed(left_out)} and were left out."
    return text


def validation(study: Study) -> str:
    design = describe_validation(study.data, study.recipes[0].recipe.validation)
    return (
        f"Models were validated by {design}. "
        "No patient was on both sides of a split, and every step that learns from data was fitted "
        "to the training part alone."
    )


def extraction(study: Study, result: RecipeResult) -> str:
    if not isinstance(learner := result.run.task.learner, FeatureLearner):
        return "Patches were cut from the images."
    features = list(compress(learner.columns.names, learner.columns.features))
    families = list(dict.fromkeys(filter(None, map(family_of, features))))
    sentences = []
    if families and study.provenance:
        settings = result.settings
        changed = settings.model_dump(exclude_defaults=True, exclude={"spacing_mm"})
        others = "".join(f"{name} {value}, " for name, value in changed.items())
        sentences.append(
            f"Spicula {study.provenance.get('version')} extracted the {listed(families)} features "
            f"after linear resampling to {settings.spacing_mm:g} mm, with {others}"
            f"{'and otherwise ' if others else ''}its default settings."
        )
    elif families:
        sentences.append(f"The {listed(families)} features came from a table of unknown settings.")
    if outside := sum(family_of(name) is None for name in features):
        sentences.append(f"{outside:,} features came from the table, not from Spicula.")
    return " ".join(sentences)


def tuning(result: RecipeResult) -> str:
    count = len(result.run.task.learner.candidates)
    choice = f"chose the best of these {count} candidates by AUC, " if count > 1 else ""
    return (
        f"An inner {result.run.task.inner_folds}-fold cross-validation by patient {choice}fitted "
        "Platt's calibration and set the threshold by Youden's index."
    )


def final_model(study: Study, result: RecipeResult) -> str:
    fit = result.run.final
    assert fit is not None
    dropped = len(result.tables.get("dropped", ()))
    without = f", without the {dropped:,} features that were too often empty" if dropped else ""
    learner, stable = result.run.task.learner, ""
    if isinstance(learner, FeatureLearner) and learner.stability:
        passes = learner.stability.passes(study.data.patients[study.data.training])
        stable = f" The least ICC let {passes[learner.columns.features].sum():,} features through."
    return (
        f"The saved model, tuned and trained on all {study.data.training.sum():,} training "
        f"nodules{without}, is {describe_candidate(fit.candidate)} "
        f"with a threshold of {fit.threshold:.3f}.{stable}"
    )


def measures(study: Study) -> str:
    text = (
        "Discrimination was measured by the AUC, calibration by its slope and the Brier score, and "
        "usefulness by the decision curve."
    )
    if study.recipes[0].run.overall.scores.shape[0] > 1:
        text += " Each figure is the mean over the repeats of that of the pooled test folds."
    if site := study.data.leave_out:
        text += (
            f" Since each {site} was scored by another model, AUCs are over the pairs of nodules "
            f"of one {site}; the other measures pool all nodules."
        )
    if study.size:
        text += (
            f" Size alone is {study.data.size_meaning}. The size-matched AUC is over the pairs of "
            f"the two classes whose larger diameter is under {SIZE_RATIO} times the smaller."
        )
    return text


def tests() -> str:
    return (
        "The 95% intervals and paired tests of AUCs are DeLong's, with Obuchowski's correction for "
        "several nodules per patient; p values are two-sided and not adjusted unless called q."
    )


def software(study: Study) -> str:
    programs = f"Spicula {VERSION} and scikit-learn {version('scikit-learn')}"
    return f"The analysis used {programs}, with seed {study.seed}."
