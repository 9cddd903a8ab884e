"""The report's sections, in order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import pandas as pd

from spicula.reports.study import clusters, curves
from spicula.reports.study.blocks import Picture, Section, Table, table
from spicula.reports.study.checklist import ITEMS, clear_items
from spicula.reports.study.methods import cohort, final_model, methods
from spicula.studies.auc import SIZE_RATIO
from spicula.studies.results import RecipeResult, Study
from spicula.studies.wording import classifier_title, describe_candidate, listed

Block = str | Table | list[Picture]
_TEST = {"test": "Test", "p": "p", "q": "q"}
_DECISIONS = {"sensitivity": "Sensitivity", "specificity": "Specificity", "accuracy": "Accuracy"}
_ONE_EACH = "Tests take one nodule of each patient, drawn at random."
_LOWEST_P = 30


def sections(study: Study) -> list[Section]:
    found = [
        ("Result", _result(study)),
        ("Decisions and calibration", _decisions(study)),
        ("Readers and clinical formulas", _comparators(study)),
    ]
    for n, result in enumerate(study.recipes, 1):
        name, suffix = result.recipe.name, f"-{n}" if n > 1 else ""
        found += [
            (f"Features and model: {name}", _features(study, result, suffix)),
            (f"Comparisons: {name}", _comparisons(result, suffix)),
            (f"Clustering: {name}", _clustering(study, result, suffix)),
        ]
    found += [
        ("Subgroups and acquisition", _subgroups(study)),
        ("Cohort", _cohort(study)),
        ("Controls", _controls(study)),
        ("Methods", iter(methods(study))),
        ("CLEAR checklist", _checklist(study)),
    ]
    return [section for title, blocks in found if (section := Section(title, list(blocks))).blocks]


def _classes(study: Study) -> dict[str, str]:
    return {"negative": study.data.negative, "positive": study.data.positive}


def _result(study: Study) -> Iterator[Block]:
    models = study.models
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


def _decisions(study: Study) -> Iterator[Block]:
    yield table(
        study.models,
        {"name": "Model", **_DECISIONS, "f_measure": "F-measure"},
        "At thresholds set in the training parts. The F-measure is the harmonic mean of "
        "sensitivity and specificity.",
    )
    yield table(
        study.models,
        {"name": "Model", "brier": "Brier score", "calibration_slope": "Calibration slope"},
    )
    yield [curves.calibration(study), curves.decision_curve(study)]


def _comparators(study: Study) -> Iterator[Block]:
    if (found := study.tables.get("comparators")) is None:
        return
    model = study.recipes[0].recipe.name
    yield table(
        found,
        {
            "name": "",
            "nodules": "Nodules",
            "auc": "AUC",
            "model_auc": model,
            "less_model": "Difference",
            "less_model_p": "p",
        },
        "Each on the tested nodules for which it has a score, beside the model on the same ones.",
    )
    if len(readers := found.query("kind == 'reader'")):
        yield table(
            readers,
            {
                "name": "",
                **_DECISIONS,
                "decision_auc": "AUC of the calls",
                "model_decision_auc": "The model's",
            },
            "A reader who scores 3, not sure, makes no positive call.",
        )


def _features(study: Study, result: RecipeResult, suffix: str) -> Iterator[Block]:
    winners = Counter(describe_candidate(fold.candidates[0]) for fold in result.run.folds)
    text = f"{result.recipe.description} {final_model(study, result)}"
    if result.run.final:
        text += (
            f" Its AUC in the inner folds, which chose it, was {result.run.final.inner_auc:.3f}."
        )
    if len(winners) > 1:
        commonest = [f"{name} in {count}" for name, count in winners.most_common(3)]
        text += f" Of {len(result.run.folds)} training parts, the winner was {listed(commonest)}."
    yield text
    if (features := result.tables.get("features")) is not None:
        own = features[features["in_model"]]
        ranked = features["selected"].notna().any()
        caption = (
            f"Each {'selected' if ranked else 'leading'} feature alone. In the training rows, "
            "which chose the features, these AUCs are optimistic."
        )
        pictures = [curves.forest(list(own["feature"]), own, f"features{suffix}", caption, 5.4)]
        if (counts := result.tables.get("counts")) is not None:
            classifier = classifier_title(counts["classifier"].iloc[0])
            pictures.append(curves.auc_by_count(counts, f"feature-count{suffix}", classifier))
        yield pictures
        headings = {"feature": "Feature", **({"in_model": "In the model"} if ranked else {})}
        headings |= {
            "selected": "Selected",
            "higher_in": "Higher in",
            "auc": "Training AUC",
            "test_auc": "Test AUC",
        }
        parts = "inner folds" if study.data.locked else "training parts"
        caption = (
            f"Selected: the share of the {parts} that chose it."
            if ranked
            else "The best by the t test."
        )
        yield table(features, headings, caption)
    if (dropped := result.tables.get("dropped")) is not None:
        yield table(
            dropped,
            {"column": "Column"}
            | {f"empty_{side}": f"Empty in {name}" for side, name in _classes(study).items()},
            "A region that the image's end cuts off tells the nodule's size, and so its class.",
            f"{len(dropped):,} columns were dropped, being empty in over 1% of the training rows",
        )


def _comparisons(result: RecipeResult, suffix: str) -> Iterator[Block]:
    if (found := result.tables.get("comparisons")) is None:
        return
    done = found[found["auc"].notna()]
    headings = {
        "name": "",
        "nodules": "Nodules",
        "auc": "AUC",
        "less_model": "Difference",
        "less_model_p": "p",
    }
    headings |= {
        "size_matched_auc": "Size-matched",
        "correlation": "r",
        "shared_features": "Shared",
    }
    yield table(
        done,
        headings,
        "On the recipe's splits, without the nodules for which the change gave no features. r: "
        "correlation of the scores with the recipe's. Shared: features that it selected too.",
    )
    if len(empty := found["name"][found["auc"].isna()]):
        yield f"Not compared, as every column is constant or too often empty: {listed(empty)}."
    each = {
        c: classifier_title(c.removeprefix("auc_of_"))
        for c in found.columns
        if c.startswith("auc_of_")
    }
    if each:
        yield table(done, {"name": "AUC by classifier", **each})
    yield [
        curves.forest(
            list(done["name"]), done, f"comparisons{suffix}", "AUC with its 95% interval.", 7
        )
    ]


def _clustering(study: Study, result: RecipeResult, suffix: str) -> Iterator[Block]:
    if (found := result.clustering) is None:
        yield from ["There are too few patients to cluster."] * result.recipe.report.clustering
        return
    classes = (study.data.negative, study.data.positive)
    chosen = "the training set" if study.data.locked else "one half of the patients"
    yield (
        f"The features were chosen on {chosen}; {len(found.y)} other patients, with one nodule "
        "each, were clustered without their labels. Features are ranks, from 0 to 1."
    )
    yield table(
        found.table,
        {
            "method": "Clustering",
            "first_cluster": "One cluster",
            "second_cluster": "The other",
            **_DECISIONS,
            **_TEST,
        },
        f"Counts are {' / '.join(classes)}. The cluster with the greater share of {classes[1]} "
        "nodules counts as that class.",
    )
    yield [clusters.heat_map(found, classes, f"heat-map{suffix}")]
    yield [
        clusters.consensus(found, classes, f"consensus{suffix}"),
        clusters.scatter(found, classes, f"scatter{suffix}"),
    ]
    yield [clusters.bars(found, classes, f"feature-bars{suffix}")]


def _subgroups(study: Study) -> Iterator[Block]:
    if (found := study.tables.get("subgroups")) is not None:
        auc = {"auc": f"AUC of {study.recipes[0].recipe.name}", "size_auc": "Size alone"}
        caption = "Tested nodules. There is no AUC where a class has under three patients."
        yield table(
            _headed(found), {"variable": "Subgroup", "level": "", **_classes(study), **auc}, caption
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
            "All nodules. Categories are scored by their share of positives in other patients.",
        )


def _cohort(study: Study) -> Iterator[Block]:
    yield cohort(study)
    for part, rows in study.tables["cohort"].groupby("part", sort=False):
        title = f"{part} set".capitalize() if study.data.locked else ""
        yield table(
            _headed(rows), {"variable": title, "level": "", **_classes(study), **_TEST}, _ONE_EACH
        )


def _controls(study: Study) -> Iterator[Block]:
    note = f"{_ONE_EACH} q is p adjusted for the table's tests (Benjamini–Hochberg)."
    if (found := study.tables.get("location")) is not None:
        yield table(
            _headed(found),
            {"variable": "Whole-chest measure", "level": "", **_classes(study), **_TEST},
            note,
        )
    elif any(result.recipe.report.chest for result in study.recipes):
        yield "The whole-chest measures are empty, as they are on crops, so none is tested."
    if (found := study.tables.get("opposite_lung")) is not None:
        headings = {
            "feature": "Vessel feature",
            "compared": "Compared",
            "first_mean": "First mean",
            "second_mean": "Second",
        }
        tests = (
            "Nodule against opposite lung by the paired t test, class against class by Student's."
        )
        yield _lowest_p(found, headings, f"{tests} {note}")
    if (found := study.tables.get("features_against")) is not None:
        yield _lowest_p(
            found, {"feature": "Feature", "covariate": "Against", "within": "Within"}, note
        )


def _checklist(study: Study) -> Iterator[Block]:
    items = clear_items(study)
    rest = sorted(set(range(1, ITEMS + 1)) - set(items["item"]))
    yield table(
        items,
        {"item": "Item", "topic": "Topic", "answer": "This study"},
        f"CLEAR: Kocak et al., Insights into Imaging 2023. "
        f"Only the authors can answer items {listed(rest)}.",
    )


def _headed(frame: pd.DataFrame) -> pd.DataFrame:
    """With each variable named in its first row only."""
    return frame.assign(variable=frame["variable"].mask(frame["variable"].duplicated(), ""))


def _lowest_p(frame: pd.DataFrame, headings: dict[str, str], caption: str) -> Table:
    if len(frame) > _LOWEST_P:
        caption += f" These are the {_LOWEST_P} lowest p of {len(frame)}; results.json has all."
    return table(frame.sort_values("p", kind="stable").head(_LOWEST_P), headings | _TEST, caption)
