"""How often a 95% interval holds the true AUC, and what ComBat removes, in simulation.

python -m benchmarks.study_coverage
"""

from __future__ import annotations

import argparse

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from benchmarks import study_data
from spicula.studies.auc import auc, auc_difference, auc_interval, size_matched_auc
from spicula.studies.combat import combat
from spicula.studies.recipe import Recipe

# The share of a feature's variance that a patient's nodules have in common.
SHARED = 0.5
FEATURES, TELLING = 30, 3


def nodules(rng: np.random.Generator, patients: int, most: int, columns: int):
    """Class, patient and standard normal noise. Four in five nodules have their patient's class."""
    patient = np.repeat(np.arange(patients), rng.integers(1, most + 1, patients))
    y = (rng.random(patients) < 0.5)[patient] ^ (rng.random(len(patient)) < 0.2)
    common, own = rng.normal(size=(patients, columns)), rng.normal(size=(len(y), columns))
    return y, patient, np.sqrt(SHARED) * common[patient] + np.sqrt(1 - SHARED) * own


def shift_for(area: float) -> float:
    return float(np.sqrt(2) * ndtri(area))


def locked(runs: int) -> None:
    print("| Test patients | Nodules each | True AUC | AUC | Difference of two | Size-matched |")
    print("|---|---|---|---|---|---|")
    rng = np.random.default_rng(0)
    for patients, most in ((50, 1), (50, 4), (150, 1), (150, 4)):
        for area in (0.5, 0.75, 0.92):
            held = []
            for _ in range(runs):
                y, patient, noise = nodules(rng, patients, most, 3)
                score = noise[:, 0] + shift_for(area) * y
                other = 0.6 * noise[:, 0] + 0.8 * noise[:, 1] + shift_for(area - 0.05) * y
                found = [
                    (auc_interval(y, score, patient), area),
                    (auc_difference(y, score, other, patient), 0.05),
                    (size_matched_auc(y, score, np.exp(0.4 * noise[:, 2]), patient)[0], area),
                ]
                held.append([estimate.low <= true <= estimate.high for estimate, true in found])
            shares = " | ".join(f"{share:.1%}" for share in np.mean(held, axis=0))
            print(
                f"| {patients} | {'1' if most == 1 else f'1–{most}'} | {area} | {shares} |",
                flush=True,
            )


def cross_validated(runs: int) -> None:
    """The truth is the AUC, in 20,000 new nodules, of the model that the study saves."""
    print("\n| Patients | Best possible AUC | Saved model's | Estimate | Covered |")
    print("|---|---|---|---|---|")
    recipe = Recipe.model_validate(
        {
            "name": "simulated",
            "select": {"method": "t_test", "count": 5},
            "classifiers": {"lda": {}},
        }
    )
    names = [f"shape.simulated_{n}" for n in range(FEATURES)]
    rng = np.random.default_rng(0)
    for patients, best in ((100, 0.5), (100, 0.75), (100, 0.92)):
        effect = (np.arange(FEATURES) < TELLING) * shift_for(best) / np.sqrt(TELLING)
        new_y, _, new = nodules(rng, 20_000, 1, FEATURES)
        new += np.outer(new_y, effect)
        found = []
        for seed in range(runs):
            y, patient, noise = nodules(rng, patients, 3, FEATURES)
            table = pd.DataFrame(noise + np.outer(y, effect), columns=names)
            table = table.assign(id=table.index.astype(str), patient=patient, label=y)
            data, run = study_data.validated(table, recipe, seed, 3, final=True)
            true = auc(new_y, run.final.scores(new))
            estimate = auc_interval(data.y, run.overall.ranks, data.patients)
            found.append([true, estimate.value, estimate.low <= true <= estimate.high])
        true, estimate, held = np.mean(found, axis=0)
        print(f"| {patients} | {best} | {true:.3f} | {estimate:.3f} | {held:.1%} |", flush=True)


def harmonised() -> None:
    """One site has 70% positives and the other 30%; the second shifts and scales every feature."""
    rng = np.random.default_rng(0)
    gain, shift = rng.uniform(1.2, 1.8, FEATURES), rng.normal(2, 0.5, FEATURES)

    def sample(count: int):
        second = np.arange(count) % 2 == 1
        y = rng.random(count) < np.where(second, 0.3, 0.7)
        values = rng.normal(size=(count, FEATURES)) + y[:, None]
        return np.where(second[:, None], values * gain + shift, values), y, np.eye(2)[1 * second]

    fitted_gain, fitted_shift = combat(*sample(200))
    values, y, sites = sample(20_000)
    print(f"\n| New nodules | AUC for the site | For the class (truly {ndtr(0.5**0.5):.3f}) |")
    print("|---|---|---|")
    after = values * (sites @ fitted_gain) + sites @ fitted_shift
    for name, rows in (("As measured", values), ("After ComBat", after)):
        site = np.mean([auc(sites[side, 1], rows[side].T) for side in (y, ~y)])
        print(f"| {name} | {site:.3f} | {auc(y, rows.T):.3f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="not needed")
    parser.add_argument("--runs", type=int, default=2000, help="a tenth of them cross-validated")
    options = parser.parse_args()
    locked(options.runs)
    cross_validated(options.runs // 10)
    harmonised()
