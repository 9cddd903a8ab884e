"""ComBat harmonisation (Johnson, Li and Rabinovic 2007), as a map that needs no label."""

from __future__ import annotations

import numpy as np

from spicula.core.errors import InputError
from spicula.core.geometry import Array

MIN_SITE_ROWS = 3
# The priors are estimated across columns; with fewer, each column keeps its own estimates.
MIN_PRIOR_COLUMNS = 3


def combat(X: Array, y: Array, sites: Array) -> tuple[Array, Array]:
    """A gain and a shift, each `[sites, columns]`: a site's `x * gain + shift` is harmonised.

    `sites` is `[rows, sites]` of 0 and 1. Site effects are estimated with the class in the model,
    so that a site with more cancers does not lose the difference that they make. The map itself
    leaves the class out, since a new nodule's is unknown. A site of under three rows is left as is.
    """
    gain, shift = np.ones((sites.shape[1], X.shape[1])), np.zeros((sites.shape[1], X.shape[1]))
    known = np.flatnonzero(sites.sum(axis=0) >= MIN_SITE_ROWS)
    if len(known) < 2:
        return gain, shift
    rows = sites[:, known].any(axis=1)
    X, y, sites = X[rows], y[rows], sites[rows][:, known]
    design = np.column_stack([sites, y])
    if np.linalg.matrix_rank(design) < design.shape[1]:
        raise InputError(
            "In the training rows each site has one class only, so ComBat cannot tell the site's "
            "effect from the class's. Add nodules of the other class, or take out `combat`."
        )
    effects = np.linalg.solve(design.T @ design, design.T @ X)
    spread = (X - design @ effects).std(axis=0)
    varied = np.flatnonzero(spread > 1e-9 * X.std(axis=0))
    centre = (sites.mean(axis=0) @ effects[:-1])[varied]
    class_effect, spread = effects[-1, varied], spread[varied]
    standard = (X[:, varied] - centre - np.outer(y, class_effect)) / spread
    # Spreads are scaled about the mean of both classes, the best guess without a label.
    middle = centre + y.mean() * class_effect
    for site, members in zip(known, sites.T.astype(bool), strict=True):
        location, variance = _shrunk_effects(standard[members])
        gain[site, varied] = scale = np.where(variance > 1e-12, variance, 1) ** -0.5
        shift[site, varied] = middle - (middle + location * spread) * scale
    return gain, shift


def _shrunk_effects(standard: Array) -> tuple[Array, Array]:
    """One site's mean and variance per column, under normal and inverse-gamma priors."""
    rows = len(standard)
    own_mean, own_variance = standard.mean(axis=0), standard.var(axis=0, ddof=1)
    if len(own_mean) < MIN_PRIOR_COLUMNS or own_variance.var() < 1e-12:
        return own_mean, own_variance
    prior_weight = rows * own_mean.var(ddof=1)
    shape = 2 + own_variance.mean() ** 2 / own_variance.var(ddof=1)
    rate = own_variance.mean() * (shape - 1)
    variance = own_variance
    for _ in range(100):
        mean = (prior_weight * own_mean + variance * own_mean.mean()) / (prior_weight + variance)
        squares = (rows - 1) * own_variance + rows * (own_mean - mean) ** 2
        previous, variance = variance, (squares / 2 + rate) / (rows / 2 + shape - 1)
        if np.allclose(variance, previous, rtol=1e-8, atol=0):
            break
    return mean, variance
