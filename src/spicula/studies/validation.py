"""The outer loop: each test part is scored by a model that was tuned without it."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from joblib import Parallel, cpu_count, delayed
from threadpoolctl import ThreadpoolController

from spicula.core.geometry import Array
from spicula.studies.dataset import Dataset
from spicula.studies.learner import Candidate, Learner
from spicula.studies.splits import Split
from spicula.studies.tuning import Fit, tune

# Starting workers takes a few seconds, which a quicker study would not win back.
PARALLEL_FROM_S = 10


@dataclass(frozen=True)
class Predictions:
    """For the tested rows, `[repeats, rows]`: a probability, and whether it was called positive.

    AUCs go by `ranks`, which is `scores` unless a comparator has a natural order of its own.
    """

    name: str
    scores: Array
    called: Array
    ranks: Array


@dataclass(frozen=True)
class Task:
    """A learner and what it learns from. `test_inputs` replace `inputs` in the rows under test."""

    name: str
    learner: Learner
    inputs: Array
    inner_folds: int
    test_inputs: Array | None = None


@dataclass(frozen=True)
class Fold:
    """What one test part leaves. Each list has an entry per classifier, the winner first."""

    candidates: list[Candidate]
    scores: list[Array]
    thresholds: list[float]
    selected: Sequence[str]
    # The winner, where this training part is all that the final model may use.
    final: Fit | None


@dataclass(frozen=True)
class Validated:
    """`overall` takes each fold's winner, so it pays for the choice among `by_classifier`."""

    task: Task
    overall: Predictions
    by_classifier: list[Predictions]
    folds: list[Fold]
    final: Fit | None


def validate(
    task: Task,
    data: Dataset,
    splits: Sequence[Split],
    seed: int,
    *,
    final: bool = True,
    jobs: int | None = 1,
    advance: Callable[[], None] = lambda: None,
) -> Validated:
    """With `final`, also tunes the model to save, on every row outside a locked test set."""
    whole = Split(np.flatnonzero(data.training), np.array([], int))
    parts = [*splits, whole] if final and not data.locked else list(splits)
    run = partial(_fold, task, data.y, data.patients, len(whole.train), seed)
    results = []
    for result in _each(run, parts, jobs):
        results.append(result)
        advance()
    folds = results[: len(splits)]

    def gathered(name: str, classifier: str | None) -> Predictions:
        scores = np.full((splits[-1].repeat + 1, len(data.y)), np.nan)
        called = np.zeros(scores.shape, bool)
        for split, fold in zip(splits, folds, strict=True):
            n = [c.classifier for c in fold.candidates].index(classifier) if classifier else 0
            scores[split.repeat, split.test] = fold.scores[n]
            called[split.repeat, split.test] = fold.scores[n] >= fold.thresholds[n]
        scores, called = scores[:, data.tested], called[:, data.tested]
        return Predictions(name, scores, called, scores)

    names = list(dict.fromkeys(candidate.classifier for candidate in task.learner.candidates))
    each = [gathered(f"{task.name}: {name}", name) for name in names if len(names) > 1]
    return Validated(task, gathered(task.name, None), each, folds, results[-1].final)


def _fold(task: Task, y: Array, patients: Array, all_rows: int, seed: int, split: Split) -> Fold:
    train, test = split.train, split.test
    tested = (task.inputs if task.test_inputs is None else task.test_inputs)[test]
    # Sums over several threads round differently, and the numbers must not vary with the cores.
    with _thread_pools().limit(limits=1, user_api="blas"):
        fits = tune(
            task.learner, task.inputs[train], y[train], patients[train], task.inner_folds, seed
        )
        scores = [fit.scores(tested) for fit in fits if len(test)]
    return Fold(
        [fit.candidate for fit in fits],
        scores,
        [fit.threshold for fit in fits],
        fits[0].scorer.selected,
        fits[0] if len(train) == all_rows else None,
    )


@cache
def _thread_pools() -> ThreadpoolController:
    """Finding them takes longer than a small fold."""
    return ThreadpoolController()


def _each(run: Callable[[Split], Fold], parts: list[Split], jobs: int | None) -> Iterator[Fold]:
    started = time.process_time()
    yield run(parts[0])
    rest_s = (time.process_time() - started) * (len(parts) - 1)
    workers = min(jobs or cpu_count(), len(parts) - 1) if rest_s > PARALLEL_FROM_S else 1
    yield from Parallel(workers, return_as="generator")(delayed(run)(part) for part in parts[1:])
