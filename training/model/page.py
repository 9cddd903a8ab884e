"""The validation page and its picture."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from spicula.studies.auc import auc_difference, auc_interval, size_matched_auc
from spicula.studies.calibration import brier, calibration_slope, reliability
from spicula.studies.decisions import operating_point

DOCS = Path(__file__).parents[2] / "docs"


class Judge:
    """Statistics of any score on the labelled rows of one table."""

    def __init__(self, table: pd.DataFrame, rows: Any = True) -> None:
        self.table = table
        self.rows = (table["label"].notna() & rows).to_numpy()
        self.y = (table["label"] == "malignant").to_numpy()[self.rows]
        self.patients = table["patient"].to_numpy()[self.rows]

    def within(self, rows: pd.Series) -> Judge:
        return Judge(self.table, rows & self.rows)

    def of(self, statistic: Any, *scores: Any) -> Any:
        return statistic(self.y, *(np.asarray(s, float)[self.rows] for s in scores), self.patients)

    def auc(self, scores: Any) -> Any:
        return self.of(auc_interval, scores)

    def matched(self, scores: Any) -> Any:
        return self.of(size_matched_auc, scores, self.table["reader_diameter_mm"])


def write_page(
    test: pd.DataFrame, rivals: dict[str, Any], development: pd.DataFrame, **facts: Any
) -> None:
    """`test` is the output of `predict` from clicks."""
    judge = Judge(test, test["score"].notna())
    scores = {"Spicula, from the click": test["score"], **rivals}
    size, texture = test["reader_diameter_mm"], test["reader_texture"]
    subgroups = {
        "Under 10 mm": size < 10,
        "10 mm and over": size >= 10,
        "Solid": texture >= 4,
        "Part solid or ground glass": texture < 4,
        "Slices up to 1.25 mm": test["slice_thickness"] <= 1.25,
        "Thicker slices": test["slice_thickness"] > 1.25,
        "With contrast": test["contrast"] == "yes",
        "Without contrast": test["contrast"] != "yes",
    }
    called = (test["score"] >= facts["card"].threshold).to_numpy()[judge.rows]
    template = Path(__file__).with_name("validation.md.jinja").read_text("utf-8")
    jinja = Environment(
        undefined=StrictUndefined, finalize=format, trim_blocks=True, keep_trailing_newline=True
    )
    jinja.filters["f"] = lambda value, digits=3: f"{value:.{digits}f}"
    page = jinja.from_string(template).render(
        test=test,
        judge=judge,
        soft=judge.within(test["reader_calcification"] == 6),
        scores=scores,
        difference={name: judge.of(auc_difference, test["score"], s) for name, s in rivals.items()},
        slope=judge.of(calibration_slope, test["score"]),
        brier=judge.of(brier, test["score"]),
        point=operating_point(judge.y, called, judge.patients),
        subgroups={name: judge.within(rows) for name, rows in subgroups.items()},
        development=Judge(development),
        **facts,
    )
    (DOCS / "validation.md").write_text(page, "utf-8")
    _picture(judge, scores)


def _picture(judge: Judge, scores: dict[str, Any]) -> None:
    figure = Figure(figsize=(9, 4.2), layout="constrained")
    roc, calibration = figure.subplots(1, 2)
    for name, values in scores.items():
        ours = name.startswith("Spicula, from the click")
        curve = roc_curve(judge.y, np.asarray(values)[judge.rows])[:2]
        roc.plot(*curve, label=name, linewidth=2.5 if ours else 1, zorder=3 if ours else 2)
    roc.set(xlabel="1 − specificity", ylabel="Sensitivity", title="Fold 0")
    roc.legend(frameon=False, fontsize=9)
    calibration.plot([0, 1], [0, 1], ":", color="grey")
    calibration.plot(*reliability(judge.y, judge.table["score"].to_numpy()[judge.rows], 8), "o-")
    calibration.set(
        xlabel="Mean score", ylabel="Share rated suspicious", title="Eight equal groups"
    )
    figure.savefig(DOCS / "images" / "validation.png", dpi=100, metadata={"Software": None})
