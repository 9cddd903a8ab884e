"""The report of `spicula stability`."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from spicula.core.version import VERSION
from spicula.reports.pages import data_uri, render
from spicula.reports.study.blocks import (
    GREY,
    NEGATIVE,
    Picture,
    Section,
    Table,
    drawing,
    picture,
    table,
)
from spicula.studies.icc import MIN_SUBJECTS
from spicula.studies.stability import GRADES, Stability, summarised

_COLOURS = ("#d1541f", "#f0b95a", "#8dbbdd", "#1f5f94")
# A family of up to this many features is drawn with every interval.
_MOST_DRAWN = 60
_MOST_LISTED = 2000
_REGION = r"^(perinodular|ibsi)\.(nodule|ring\d+)_"
_GOOD, _EXCELLENT = GRADES["good"], GRADES["excellent"]


def headline(features: pd.DataFrame) -> str:
    known = features["icc"].dropna()
    if known.empty:
        return f"No feature has an ICC: each is constant, or has under {MIN_SUBJECTS} nodules."
    return (
        f"{(known >= _GOOD).sum():,} of {len(known):,} features have an ICC of at least {_GOOD}; "
        f"the median is {known.median():.3f}."
    )


def report_html(result: Stability) -> str:
    features = result.features
    families = [_family(str(name), rows) for name, rows in features.groupby("family", sort=False)]
    return render(
        "stability.html",
        nodules=len(result.values),
        tables=len(result.tables),
        headline=headline(features),
        notices=result.notices,
        sections=[_overview(result), *families, Section("Methods", _methods(result))],
        data_uri=data_uri,
    )


def _overview(result: Stability) -> Section:
    features = result.features
    blocks: list = [_summary(features, "family")]
    if len(known := features.dropna(subset="icc")):
        blocks.insert(0, [_spread(known), _grades(known)])
    if len(result.tables) > 2:
        pairs = result.against_first.assign(table=result.tables[1:])
        headings = {"table": "Table"} | {name: name for name in result.against_first}
        caption = f"The median ICC of each family between {result.tables[0]} and one other table."
        blocks.append(table(pairs, headings, caption))
    return Section("Families", blocks)


def _summary(features: pd.DataFrame, by: str) -> Table:
    rows = summarised(features, by)
    shares = {
        "good": f"ICC ≥ {_GOOD}",
        "surely_good": f"Whole interval ≥ {_GOOD}",
        "excellent": f"ICC ≥ {_EXCELLENT}",
    }
    for name in shares:
        rows[name] = rows[name].map("{:.0%}".format, na_action="ignore")
    counts = {by: by.capitalize(), "features": "Features", "with_icc": "With an ICC"}
    nodules = features.dropna(subset="icc").groupby(by)["nodules"].median()
    rows["nodules"] = rows[by].map(nodules).astype(float)
    counts["nodules"] = "Nodules (median)"
    made = table(rows, counts | {"median": "Median ICC (quartiles)"} | shares)
    return Table(made.headings, made.rows, [place > 0 for place in range(len(made.headings))])


def _family(name: str, features: pd.DataFrame) -> Section:
    blocks: list = []
    ranked = features.sort_values("icc", ascending=False, kind="stable")
    if 0 < ranked["icc"].count() <= _MOST_DRAWN:
        blocks.append([_intervals(name, ranked.dropna(subset="icc"))])
    if (regions := features["feature"].str.extract(_REGION)[1]).notna().any():
        blocks.append(_summary(features.assign(region=regions), "region"))
    headings = {"feature": "Feature", "icc": "ICC (95% interval)", "nodules": "Nodules"}
    headings["partly_empty"] = "Empty in some tables only"
    opening = f"All {len(ranked):,} features, the most stable first"
    if len(ranked) > _MOST_LISTED:
        opening = f"The {_MOST_LISTED:,} most stable features; icc.csv has all {len(ranked):,}"
    return Section(name, [*blocks, table(ranked.head(_MOST_LISTED), headings, folded=opening)])


def _spread(features: pd.DataFrame) -> Picture:
    groups = features.groupby("family", sort=False)["icc"]
    rng = np.random.default_rng(0)
    with drawing(height=1.1 + 0.35 * len(groups)) as figure:
        axes = figure.subplots()
        for row, (_, values) in enumerate(groups):
            rows = row + rng.uniform(-0.28, 0.28, len(values))
            alpha = float(np.clip(8 / np.sqrt(len(values)), 0.15, 0.8))
            axes.plot(values, rows, ".", color=NEGATIVE, alpha=alpha, ms=4, mew=0)
            axes.plot([values.median()] * 2, [row - 0.38, row + 0.38], color="black")
        _icc_axes(axes, list(groups.groups), features["icc"].min())
        return picture(figure, "spread", "Each feature's ICC, and its family's median.")


def _grades(features: pd.DataFrame) -> Picture:
    grade = pd.cut(features["icc"], [*GRADES.values(), np.inf], right=False, labels=list(GRADES))
    shares = pd.crosstab(features["family"], grade, normalize="index", dropna=False)
    shares = 100 * shares.loc[features["family"].unique()]
    with drawing(height=1.1 + 0.35 * len(shares)) as figure:
        axes = figure.subplots()
        for name, colour in zip(GRADES, _COLOURS, strict=True):
            left = shares.cumsum(axis=1)[name] - shares[name]
            axes.barh(shares.index, shares[name], left=left, color=colour, label=name)
        axes.set(xlim=(0, 100), ylim=(len(shares) - 0.5, -0.5), xlabel="Features (%)")
        figure.legend(loc="outside upper center", ncols=len(GRADES))
        caption = (
            f"Moderate from {GRADES['moderate']}, good from {_GOOD}, excellent from {_EXCELLENT}."
        )
        return picture(figure, "grades", caption)


def _intervals(family: str, features: pd.DataFrame) -> Picture:
    rows = np.arange(len(features))
    with drawing(7.5, 0.7 + 0.16 * len(features)) as figure:
        axes = figure.subplots()
        axes.hlines(rows, features["icc_low"], features["icc_high"], color=NEGATIVE, lw=1)
        axes.plot(features["icc"], rows, "o", color=NEGATIVE, ms=3.5, clip_on=False)
        names = features["feature"].str.removeprefix(f"{family}.").str[:60]
        _icc_axes(axes, list(names), features["icc_low"].min())
        return picture(figure, "intervals", "ICC with its 95% interval.")


def _icc_axes(axes: Axes, rows: list, least: float) -> None:
    axes.axvline(_GOOD, color=GREY, lw=0.8, ls=":")
    axes.set_yticks(range(len(rows)), rows)
    axes.set(xlim=(min(least - 0.02, 0), 1.01), ylim=(len(rows) - 0.5, -0.5), xlabel="ICC")


def _methods(result: Stability) -> list:
    return [
        f"{result.design} Spicula {VERSION} computed each feature's intraclass correlation over "
        f"{len(result.values):,} nodules: two-way random effects, absolute agreement, single "
        "measure, which is ICC(2,1), with the 95% interval of Shrout and Fleiss (1979). The grades "
        "are those of Koo and Li (2016).",
        "A feature's ICC leaves out the nodules for which it is empty in any table. A feature that "
        f"is constant, or has under {MIN_SUBJECTS} nodules left, has none. An ICC sets the "
        "disagreement against the differences between nodules, so it holds for cohorts as varied "
        "as this one.",
    ]
