"""From raw columns to a classifier's inputs: gaps, harmonisation, scaling and selection."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from sklearn.decomposition import PCA

from spicula.core.errors import InputError
from spicula.core.geometry import Array
from spicula.studies.columns import Columns
from spicula.studies.combat import combat
from spicula.studies.graph import Graph
from spicula.studies.recipe import Selection
from spicula.studies.selectors import RANKERS, CorrelationFilter

MAX_GAP_SHARE = 0.01
# Standardised values stay within what a tree's single precision and a kernel's squares can hold.
LIMIT_SD = 1e6


class NothingToLearn(InputError):
    """Every column was dropped."""


@dataclass(frozen=True)
class Preparation:
    """Fitted to training rows. Each array has an entry per column in `used`, on its last axis.

    The outputs are the `forced` covariates, then the chosen columns or components, best first.
    """

    used: Array
    sites: Array
    forced: int
    gain: Array
    shift: Array
    fill: Array
    mean: Array
    spread: Array
    # [outputs, used], for principal components.
    projection: Array | None = None

    def apply(self, inputs: Array) -> Array:
        values = inputs[:, self.used]
        if len(self.sites):
            values = _harmonised(
                values, np.nan_to_num(inputs[:, self.sites]), self.gain, self.shift
            )
        values = np.where(np.isfinite(values), values, self.fill)
        standard = np.clip((values - self.mean) / self.spread, -LIMIT_SD, LIMIT_SD)
        return standard if self.projection is None else standard @ self.projection.T

    def write(self, graph: Graph, values: str, sites: str | None) -> str:
        """`apply` as ONNX operators, from the columns in `used` and in `sites`."""
        if sites:
            sites = graph.op("Where", graph.op("IsNaN", sites), 0.0, sites)
            gain = graph.op("Add", graph.op("MatMul", sites, self.gain - 1), 1.0)
            shift = graph.op("MatMul", sites, self.shift)
            values = graph.op("Add", graph.op("Mul", values, gain), shift)
        finite = graph.op("Less", graph.op("Abs", values), np.inf)
        values = graph.op("Where", finite, values, self.fill)
        standard = graph.op("Div", graph.op("Sub", values, self.mean), self.spread)
        standard = graph.op("Clip", standard, -LIMIT_SD, LIMIT_SD)
        if self.projection is None:
            return standard
        return graph.op("MatMul", standard, self.projection.T)

    def narrowed(self, count: int | None) -> Preparation:
        """With only the best `count` columns or components."""
        if count is None:
            return self
        if self.projection is not None:
            return replace(self, projection=self.projection[: self.forced + count])
        arrays = ("used", "gain", "shift", "fill", "mean", "spread")
        return replace(self, **{a: getattr(self, a)[..., : self.forced + count] for a in arrays})


def too_empty(inputs: Array, columns: Columns) -> Array:
    """Which columns are dropped for their gaps.

    Where a gap means that the image ended, it tells the nodule's size, and so its class.
    """
    gaps = np.isnan(inputs).mean(axis=0)
    kept = (columns.findings | columns.clinical) & (gaps < 1)
    return (gaps > MAX_GAP_SHARE) & ~kept & ~columns.sites


def prepare(
    inputs: Array, y: Array, columns: Columns, allowed: Array, select: Selection, seed: int
) -> tuple[Preparation, Array]:
    """The preparation that these training rows lead to, and those rows prepared."""
    varied = np.fmax.reduce(inputs) > np.fmin.reduce(inputs)
    usable = allowed & varied & ~too_empty(inputs, columns) & ~columns.sites
    forced = int((usable & columns.forced).sum())
    used = np.flatnonzero(usable)[np.argsort(~columns.forced[usable], kind="stable")]
    if not len(used):
        raise NothingToLearn(
            f"None of the {(~columns.sites).sum()} columns is left to train on: each is constant, "
            "empty in over 1% of the training rows, or under the recipe's least ICC. "
            "Choose other columns, or leave out the rows that are empty."
        )
    values = _drawn_into_gaps(inputs[:, used], seed)
    sites = np.flatnonzero(columns.sites)
    gain, shift = np.ones((len(sites), len(used))), np.zeros((len(sites), len(used)))
    if len(sites):
        membership = np.nan_to_num(inputs[:, sites])
        gain[:, forced:], shift[:, forced:] = combat(values[:, forced:], y, membership)
        values = _harmonised(values, membership, gain, shift)
    mean, spread = values.mean(axis=0), values.std(axis=0)
    spread[spread == 0] = 1
    standard = (values - mean) / spread
    order = np.r_[np.arange(forced), forced + _ranking(standard[:, forced:], y, select)]
    standard, projection = standard[:, order], None
    if select.method == "pca" and len(order) > forced:
        projection = _components(standard, forced, max(select.count))
        standard = standard @ projection.T
    fill = np.median(values[:, order], axis=0)
    fitted = (gain[:, order], shift[:, order], fill, mean[order], spread[order], projection)
    return Preparation(used[order], sites, forced, *fitted), standard


def _drawn_into_gaps(values: Array, seed: int) -> Array:
    """Each gap takes the value of a random row that has one.

    A constant such as the median would mark the rows that had gaps, and a classifier would learn
    what the gaps say of the class. It is safe for test rows, once nothing has been learned of it.
    """
    rng = np.random.default_rng(seed)
    observed = ~np.isnan(values)
    rows, columns = np.nonzero(~observed)
    while len(rows):
        donors = rng.integers(len(values), size=len(rows))
        found = observed[donors, columns]
        values[rows[found], columns[found]] = values[donors[found], columns[found]]
        rows, columns = rows[~found], columns[~found]
    return values


def _harmonised(values: Array, sites: Array, gain: Array, shift: Array) -> Array:
    return values * (sites @ (gain - 1) + 1) + sites @ shift


def _ranking(standard: Array, y: Array, select: Selection) -> Array:
    order = np.arange(standard.shape[1])
    if len(order) and select.max_correlation:
        order = CorrelationFilter(select.max_correlation).rank(standard, y)
        standard = standard[:, order]
    if len(order) and select.method in RANKERS:
        return order[RANKERS[select.method](max(select.count)).rank(standard, y)]
    return order


def _components(standard: Array, forced: int, count: int) -> Array:
    count = min(count, standard.shape[1] - forced, len(standard) - 1)
    projection = np.eye(forced + count, standard.shape[1])
    pca = PCA(count, svd_solver="full").fit(standard[:, forced:])
    projection[forced:, forced:] = pca.components_
    return projection
