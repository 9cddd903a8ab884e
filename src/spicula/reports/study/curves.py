"""The figures of performance and of single features."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import cycle, islice
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import LogLocator
from sklearn.metrics import roc_curve

from spicula.core.geometry import Array
from spicula.reports.study.blocks import GREY, NEGATIVE, POSITIVE, Picture, drawing, picture
from spicula.studies.auc import auc, site_shares
from spicula.studies.calibration import reliability
from spicula.studies.columns import family_of
from spicula.studies.decisions import net_benefit
from spicula.studies.results import Study
from spicula.studies.validation import Predictions

_COLOURS = ("#0b6e8a", POSITIVE, "#3a923a", "#9372b2", "#b97a00", "#d684bd", "#845b53", "#17212b")
_UNIT = (-0.02, 1.02)


def roc(study: Study) -> Picture:
    y, sites = study.data.y[study.data.tested], study.data.tested_sites
    with drawing() as figure:
        axes = figure.subplots()
        axes.plot([0, 1], [0, 1], color="#dde2e7", lw=1)
        for model, style in _models(study):
            axes.plot(
                *_mean_roc(y, model.ranks, sites),
                label=f"{model.name}: {auc(y, model.ranks, sites):.3f}",
                **style,
            )
        colours = islice(cycle(_COLOURS), len(study.recipes), None)
        for (name, scores), colour in zip(study.comparators.items(), colours, strict=False):
            read = ~np.isnan(scores)
            own = y[read], scores[None, read], sites[read]
            if not np.isnan(area := auc(*own)):
                label = f"{name}: {area:.3f}, n = {read.sum()}"
                axes.plot(*_mean_roc(*own), ":", color=colour, label=label)
        axes.set(xlabel="1 − specificity", ylabel="Sensitivity", xlim=_UNIT, ylim=_UNIT)
        axes.legend(loc="lower right")
        return picture(figure, "roc", "ROC curves of the tested nodules, with each AUC.")


def score_by_size(study: Study) -> Picture:
    data = study.data
    assert data.diameter_mm is not None
    y, diameter_mm = data.y[data.tested], data.diameter_mm[data.tested]
    first = study.recipes[0].run.overall
    scores = first.scores.mean(axis=0)
    with drawing() as figure:
        axes = figure.subplots()
        for side, name, colour in ((~y, data.negative, NEGATIVE), (y, data.positive, POSITIVE)):
            axes.scatter(diameter_mm[side], scores[side], 9, colour, alpha=0.7, lw=0, label=name)
        axes.set(xlabel="Diameter (mm)", ylabel=f"Score of {first.name}", xscale="log", ylim=_UNIT)
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 3, 5, 7)), major_formatter="{x:g}")
        axes.minorticks_off()
        figure.legend(loc="outside upper right", ncols=2)
        caption = "Score against size. A model adds to size where it parts the classes vertically."
        return picture(figure, "score-by-size", caption)


def calibration(study: Study) -> Picture:
    y = study.data.y[study.data.tested]
    bins = int(np.clip(len(y) // 20, 3, 10))
    with drawing() as figure:
        axes = figure.subplots()
        axes.plot([0, 1], [0, 1], color="#dde2e7", lw=1)
        for model, style in _models(study):
            axes.plot(
                *reliability(y, model.scores, bins), marker="o", ms=3, label=model.name, **style
            )
        axes.set(
            xlabel="Score", ylabel=f"Share that is {study.data.positive}", xlim=_UNIT, ylim=_UNIT
        )
        axes.legend(loc="upper left")
        caption = (
            f"Calibration, in {bins} equally full bins. True probabilities lie on the diagonal."
        )
        return picture(figure, "calibration", caption)


def decision_curve(study: Study) -> Picture:
    y = study.data.y[study.data.tested]
    risks = np.linspace(0.01, 0.9, 90)
    with drawing() as figure:
        axes = figure.subplots()
        for model, style in _models(study):
            axes.plot(risks, net_benefit(y, model.scores, risks), label=model.name, **style)
        axes.plot(
            risks, net_benefit(y, np.ones(len(y)), risks), ":", color=GREY, label="act on all"
        )
        axes.axhline(0, color=GREY, lw=0.8, label="act on none")
        axes.set(xlabel="Risk at which one would act", ylabel="Net benefit")
        axes.set(xlim=(0, 0.9), ylim=(-0.1 * y.mean(), 1.1 * y.mean()))
        axes.legend()
        return picture(figure, "decision-curve", "Decision curves, at this cohort's prevalence.")


def auc_by_count(counts: pd.DataFrame, name: str, classifier: str) -> Picture:
    with drawing(4.4, 3.1) as figure:
        axes = figure.subplots()
        least, greatest = counts["auc_least"], counts["auc_greatest"]
        axes.fill_between(counts["features"], least, greatest, color=_COLOURS[0], alpha=0.15, lw=0)
        axes.plot(counts["features"], counts["auc"], "o-", ms=3, color=_COLOURS[0])
        axes.set(xlabel="Number of features", ylabel="AUC", xscale="log")
        axes.set_xticks(counts["features"], map(str, counts["features"]))
        axes.minorticks_off()
        caption = (
            f"AUC against the number of features, for {classifier}: mean and range over folds "
            "of the training rows. Its peak is optimistic; to choose a count, list several in the "
            "recipe."
        )
        return picture(figure, name, caption)


def forest(names: list[str], table: pd.DataFrame, name: str, caption: str, width: float) -> Picture:
    """`auc` with its interval for each row of the table, and `test_auc` if it has one."""
    labels = [shortened(text) for text in without_family(names)]
    with drawing(width, max(0.7 + 0.22 * len(names), 2)) as figure:
        axes = figure.subplots()
        keys = [key for key in ("auc", "test_auc") if key in table]
        for n, key in enumerate(keys):
            places = np.arange(len(names)) + 0.3 * n - 0.15 * (len(keys) - 1)
            axes.hlines(places, table[f"{key}_low"], table[f"{key}_high"], color=_COLOURS[n], lw=1)
            axes.plot(
                table[key], places, "o", ms=4, color=_COLOURS[n], label=("training", "test")[n]
            )
        axes.axvline(0.5, color="#dde2e7", lw=1, zorder=0)
        axes.set_yticks(range(len(names)), labels, fontsize=8)
        axes.set(xlabel="AUC", ylim=(len(names) - 0.5, -0.5))
        if len(keys) > 1:
            figure.legend(loc="outside upper right", ncols=2)
        return picture(figure, name, caption)


def without_family(names: list[str]) -> list[str]:
    """Features of one family need not repeat it."""
    families = set(map(family_of, names))
    return [n.partition(".")[2] for n in names] if len(families) == 1 and all(families) else names


def shortened(text: str, length: int = 46) -> str:
    return text if len(text) <= length else f"…{text[1 - length :]}"


def _models(study: Study) -> Iterator[tuple[Predictions, dict[str, Any]]]:
    for n, result in enumerate(study.recipes):
        yield result.run.overall, {"color": _COLOURS[n % len(_COLOURS)]}
    if study.size:
        yield study.size, {"color": GREY, "ls": "--"}


def _mean_roc(y: Array, ranks: Array, sites: Array) -> tuple[Array, Array]:
    """Sensitivity at each specificity, averaged over the repeats and sites as the AUC is."""
    grid = np.linspace(0, 1, 401)
    curves = [
        share / len(ranks) * np.interp(grid, *roc_curve(y[rows], repeat[rows])[:2])
        for rows, share in site_shares(y, sites)
        for repeat in ranks
    ]
    return np.r_[0, grid], np.r_[0, np.sum(curves, axis=0)]
