"""Kernel ridge regression from a nodule's features to the readers' ratings."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from spicula.core.geometry import Array
from training.model.data import COLUMNS

# Each group has the same say, however many columns it has.
GROUPS = {
    "shape": r"shape\.",
    "ipris": r"ipris\.",
    "histogram": r"histogram\.",
    "classic": r"classic\.",
    "perinodular, nodule": r"perinodular\.(nodule|shape)",
    "perinodular, ring 1": r"perinodular\.ring1",
    "perinodular, ring 2": r"perinodular\.ring2",
    "vessels": r"vessels\.",
}
_MOST_EMPTY = 0.01
_COMPONENTS = 128
_CLIP_SD = 3.0
_WIDTH = 4.0
# Each nodule is a row twice, once under each outline.
_RIDGE = 0.5


def usable(features: Array) -> list[str]:
    """Columns that are nearly never empty, so that a gap cannot stand in for size."""
    empty = np.isnan(features).reshape(-1, len(COLUMNS)).mean(0)
    return [name for name, share in zip(COLUMNS, empty, strict=True) if share <= _MOST_EMPTY]


def picked(features: Array, columns: Sequence[str]) -> Array:
    index = {name: n for n, name in enumerate(COLUMNS)}
    return features[..., [index[name] for name in columns]]


def shares(columns: Sequence[str]) -> Array:
    """The say of each column."""
    members = [np.array([bool(re.match(p, name)) for name in columns]) for p in GROUPS.values()]
    return np.mean([member / member.sum() for member in members if member.any()], axis=0)


class Kernel(nn.Module):
    """Fitted when built, on `[nodules, outlines, columns]`. An empty feature counts as the mean.

    Each target is fitted on the nodules that have it; those that have the first set the scales.
    """

    def __init__(self, features: Array, targets: Array, say: Array) -> None:
        super().__init__()
        rows = torch.tensor(features).flatten(0, 1)
        wanted = torch.tensor(np.repeat(targets, features.shape[1], axis=0))
        rated = rows[~wanted[:, 0].isnan()]
        self.centre = nn.Buffer(rated.nanmean(0))
        self.spread = nn.Buffer(((rated - self.centre) ** 2).nanmean(0).sqrt() + 1e-9)
        weights = torch.tensor(say).sqrt()
        scaled = self.standardised(rated) * weights
        axes = torch.linalg.eigh(scaled.T @ scaled)[1][:, -_COMPONENTS:]
        self.axes = nn.Buffer(axes * weights[:, None])
        self.points = nn.Buffer(self.standardised(rows) @ self.axes)
        self.offset = nn.Buffer(wanted.nanmean(0))
        gram = self.likeness(self.points) + _RIDGE * torch.eye(len(rows))
        self.coefficients = nn.Buffer(torch.zeros_like(wanted))
        for n, target in enumerate((wanted - self.offset).T):
            known = ~target.isnan()
            self.coefficients[known, n] = torch.linalg.solve(gram[known][:, known], target[known])
        self.float()

    def standardised(self, features: Tensor) -> Tensor:
        scaled = (features - self.centre) / self.spread
        return torch.where(scaled.isnan(), 0.0, scaled).clamp(-_CLIP_SD, _CLIP_SD)

    def likeness(self, points: Tensor) -> Tensor:
        squares = (points**2).sum(1, keepdim=True) + (self.points**2).sum(1)
        return torch.exp((2 * points @ self.points.T - squares) / _WIDTH)

    def forward(self, features: Tensor) -> Tensor:
        points = self.standardised(features) @ self.axes
        return self.likeness(points) @ self.coefficients + self.offset

    def predict(self, features: Array) -> Array:
        return self(torch.tensor(features).float()).numpy()
