"""Training and test parts that never share a patient."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spicula.core.geometry import Array


@dataclass(frozen=True)
class Split:
    """Row numbers. Within one repeat, a row is tested at most once."""

    train: Array
    test: Array
    repeat: int = 0
    fold: int = 0


def patient_folds(y: Array, patients: Array, folds: int, seed: int | list[int]) -> Array:
    """A fold for each row: a patient's rows together, and each class spread evenly."""
    codes = np.unique(patients, return_inverse=True)[1]
    counts = np.stack([np.bincount(codes, ~y), np.bincount(codes, y)], axis=1)
    shares = (counts / np.maximum(counts.sum(axis=0), 1)).tolist()
    order = np.random.default_rng(seed).permutation(len(counts))
    # Patients with most nodules go first, so that the others can even out what they upset.
    order = order[np.argsort(-counts.sum(axis=1)[order], kind="stable")]
    held = [[0.0, 0.0] for _ in range(folds)]
    fold_of = np.empty(len(counts), int)
    for patient in order:
        negative, positive = shares[patient]
        loads = [(round(n * negative + p * positive, 12), n + p) for n, p in held]
        fold_of[patient] = fold = loads.index(min(loads))
        held[fold][0] += negative
        held[fold][1] += positive
    return fold_of[codes]


def leave_out(groups: Array, repeat: int = 0) -> list[Split]:
    """Each group in turn is tested by a model of the others."""
    return [
        Split(np.flatnonzero(groups != group), np.flatnonzero(groups == group), repeat, fold)
        for fold, group in enumerate(np.unique(groups))
    ]


def cross_validation(y: Array, patients: Array, folds: int, repeats: int, seed: int) -> list[Split]:
    """Repeated, stratified and by patient."""
    return [
        split
        for repeat in range(repeats)
        for split in leave_out(patient_folds(y, patients, folds, [seed, repeat]), repeat)
    ]
