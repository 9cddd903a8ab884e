"""The shipped graph: the members' mean, calibrated, with grades and reasons."""

from __future__ import annotations

import numpy as np
import torch
from scipy.optimize import minimize, nnls
from torch import Tensor, nn

from spicula.core.geometry import Array
from spicula.features.catalogue import FEATURE_VERSION
from spicula.models.file import Card, Model
from spicula.models.patches import CUBE_SIZE
from spicula.segmentation.learned.export import to_onnx
from spicula.studies.calibration import Platt
from spicula.studies.decisions import youden_threshold
from training.model.data import CLICK, SETTINGS, TARGETS, Data
from training.model.kernel import picked
from training.model.members import Members, blend

MEANING = (
    "The score is the chance that LIDC's radiologists would rate this nodule as suspicious rather "
    "than as unlikely to be malignant. It is not a probability of cancer."
)
GRADED = ("spiculation", "lobulation", "margin")
# The plain measures that explain a score: column, name, unit, and whether read on a log scale.
MEASURES = (
    ("histogram.diameter", "Diameter", "mm", True),
    ("classic.grey_median_median", "Density", "HU", False),
    ("shape.sphericity", "Sphericity", "", False),
    ("perinodular.ring1_gabor_dc_median", "Surrounding density", "HU", False),
    ("vessels.branch_count", "Attached vessel branches", "", True),
    ("spiculation", "Spiculation", "of 5", False),
    ("lobulation", "Lobulation", "of 5", False),
    ("margin", "Margin sharpness", "of 5", False),
    ("calcification", "Chance of calcification", "", False),
)
_MEASURED = [column for column, *_ in MEASURES if "." in column]


class Readout(nn.Module):
    """From predicted ratings to score, grades and pushes. Fitted on out-of-fold `ratings`."""

    def __init__(self, data: Data, ratings: Array, columns: list[str]) -> None:
        super().__init__()
        self.platt = Platt.fit(data.malignant[data.labelled], ratings[data.labelled, 0])
        self.measured = [columns.index(column) for column in _MEASURED]
        self.logged = nn.Buffer(torch.tensor([log for *_, log in MEASURES]))
        # The members predict mean ratings, which never reach "none"; a grade is the median.
        lines = [
            _median_line(ratings[:, TARGETS.index(n)], data.targets[:, TARGETS.index(n)])
            for n in GRADED
        ]
        self.lines = nn.Buffer(torch.tensor(np.array(lines)).float().T)
        found = torch.tensor(ratings).float()
        features = torch.tensor(picked(data.features[:, CLICK], columns)).float()
        self.values = self.measures(features, self.grades(found)).numpy()
        plain = self.scaled(torch.tensor(self.values)).numpy()
        centre = np.nanmean(plain, 0)
        plain = np.nan_to_num(plain - centre)
        logits = self.logit(found).numpy()
        # Each measure may push only the way that it goes with the score: spiculation and lobulation
        # are so alike that a free fit would give one of them the wrong sign.
        signs = np.sign(plain.T @ logits)
        weights = signs * nnls(plain * signs, logits - logits.mean())[0].astype(np.float32)
        self.explained = float(1 - np.var(logits - plain @ weights) / np.var(logits))
        self.centre, self.weights = (
            nn.Buffer(torch.tensor(centre)),
            nn.Buffer(torch.tensor(weights)),
        )

    def logit(self, ratings: Tensor) -> Tensor:
        return float(self.platt.slope) * ratings[:, 0] + float(self.platt.intercept)

    def grades(self, ratings: Tensor) -> Tensor:
        graded = (ratings[:, 1:4] * self.lines[0] + self.lines[1]).clamp(1, 5)
        return torch.cat([graded, ratings[:, -1:]], 1)

    def measures(self, features: Tensor, grades: Tensor) -> Tensor:
        return torch.cat([features[:, self.measured], grades], 1)

    def scaled(self, measures: Tensor) -> Tensor:
        return torch.where(self.logged, (1 + measures.abs()).log(), measures)

    def forward(self, features: Tensor, ratings: Tensor) -> tuple[Tensor, ...]:
        grades = self.grades(ratings)
        pushes = (self.scaled(self.measures(features, grades)) - self.centre) * self.weights
        return self.logit(ratings).sigmoid(), *grades.unbind(1), pushes


def _median_line(predicted: Array, rated: Array) -> Array:
    """Slope and intercept of the line, cut at 1 and 5, with the least absolute error."""

    def error(line: Array) -> float:
        return np.abs(np.clip(line[0] * predicted + line[1], 1, 5) - rated).mean()

    return minimize(error, [1.2, -0.5], method="Nelder-Mead").x


class Ensemble(nn.Module):
    def __init__(self, members: Members, readout: Readout) -> None:
        super().__init__()
        self.members, self.readout = members, readout

    def forward(self, features: Tensor, cube: Tensor) -> tuple[Tensor, ...]:
        ratings = blend(self.members(features, cube, self.members.encoder(cube)))
        return self.readout(features, ratings)


def assemble(members: Members, data: Data, predicted: Array) -> Model:
    """`members` were fitted on `data`; `predicted` is `from_clicks` of members that were not."""
    columns = members.columns
    ratings = blend(torch.tensor(predicted).swapaxes(0, 1)).numpy()
    readout = Readout(data, ratings, columns)
    inputs = {"features": torch.zeros(1, len(columns)), "cube": torch.zeros(1, 2, *[CUBE_SIZE] * 3)}
    outputs = ["score", *GRADED, "calcification", "pushes"]
    graph = to_onnx(Ensemble(members, readout), inputs, outputs)
    table, known = data.table, data.labelled
    classes = {"benign": known & ~data.malignant, "malignant": data.malignant}
    measures = [
        {"column": column, "name": name, "unit": unit}
        | {
            c: np.nanpercentile(values[rows], range(101)).astype(float).round(3).tolist()
            for c, rows in classes.items()
        }
        for (column, name, unit, _), values in zip(MEASURES, readout.values.T, strict=True)
    ]
    spans = {
        "diameter_mm": table["reader_diameter_mm"],
        "slice_thickness_mm": table["slice_thickness"],
    }
    card = Card(
        feature_version=FEATURE_VERSION,
        name="LIDC suspicion",
        score_meaning=MEANING,
        positive_class="malignant",
        threshold=float(youden_threshold(data.malignant[known], readout.platt(ratings[known, 0]))),
        settings=SETTINGS.model_dump(),
        features=columns,
        ranges={name: (values.min(), values.max()) for name, values in spans.items()},
        training={
            "data": "LIDC-IDRI (Armato et al., Medical Physics 38, 2011; CC BY 3.0)",
            "labels": "radiologists' ratings, not pathology",
            "nodules": len(table),
            "patients": table["patient"].nunique(),
            "share_of_log_odds_explained_by_reasons": round(readout.explained, 3),
        },
        reasons={
            "steps": dict.fromkeys(GRADED, (1.5, 2.5, 3.5, 4.5)) | {"calcification": (0.5,)},
            "measures": measures,
        },
    )
    return Model(card, graph)
