"""The sections that each recipe has for itself."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from spicula.reports.study import clusters, curves, methods
from spicula.reports.study.blocks import DECISIONS, TEST, Block, table
from spicula.studies.results import RecipeResult, Study
from spicula.studies.wording import classifier_title, describe_candidate, listed


def features_section(study: Study, result: RecipeResult, suffix: str) -> Iterator[Block]:
    winners = Counter(describe_candidate(fold.candidates[0]) for fold in result.run.folds)
    text = f"{result.recipe.description} {methods.final_model(study, result)}".strip()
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
        pictures = [curves.forest(list(own["feature"]), own, f"features{suffix}", caption, 4.8)]
        if (counts := result.tables.get("counts")) is not None:
            classifier = classifier_title(counts["classifier"].iloc[0])
            pictures.append(curves.auc_by_count(counts, f"feature-count{suffix}", classifier))
        yield pictures
        headings = {"feature": "Feature", **({"in_model": "In the model"} if ranked else {})}
        headings |= {
            "selected": "Selected",
            "higher_in": "Higher in",
            "size_correlation": "Correlation with size",
            "auc": "Training AUC",
            "test_auc": "Test AUC",
        }
        parts = "inner folds" if study.data.locked else "training parts"
        caption = (
            f"Selected: the share of the {parts} that chose it."
            if ranked
            else "The best by the t test."
        )
        if study.size:
            caption += " A feature whose rank correlation with size nears 1 or −1 measures size."
        yield table(features, headings, caption)
    if (dropped := result.tables.get("dropped")) is not None:
        yield table(
            dropped,
            {"column": "Column"}
            | {f"empty_{side}": f"Empty in {name}" for side, name in study.data.classes.items()},
            "A region that the image's end cuts off tells the nodule's size, and so its class.",
            f"{len(dropped):,} columns were dropped, being empty in over 1% of the training rows",
        )


def comparisons_section(result: RecipeResult, suffix: str) -> Iterator[Block]:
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


def clustering_section(study: Study, result: RecipeResult, suffix: str) -> Iterator[Block]:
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
            **DECISIONS,
            **TEST,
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
