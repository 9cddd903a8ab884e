"""The AUC of studies in which there is nothing to find. It should be 0.5.

python -m benchmarks.study_null DATA_DIR [--features TABLE]
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from benchmarks import study_data
from spicula.studies.auc import auc
from spicula.studies.columns import is_feature
from spicula.studies.recipe import Recipe, load_recipe


def random_labels(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    patients = pd.factorize(table["patient"])[0]
    return table.assign(label=rng.integers(2, size=len(table))[patients])


def duplicated(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    once = random_labels(table, rng)
    return pd.concat([once, once.assign(id=once["id"] + "-copy")], ignore_index=True)


def noise_with_gaps(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    features = table[[column for column in table if is_feature(column)]]
    noise = features * 0 + rng.normal(size=features.shape)
    return pd.concat([table[["id", "patient", "label"]], noise], axis=1)


CASES = {
    "One random label per patient": random_labels,
    "The same, with every row twice": duplicated,
    "Real labels; noise with the features' gaps": noise_with_gaps,
}


def main() -> None:
    parser = study_data.parser(__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--repeats", type=int, default=1, help="of the cross-validation in a run")
    options = parser.parse_args()
    table = study_data.cubes(options).dropna(subset="label").reset_index(drop=True).copy()
    harmonised = load_recipe("ipris").model_copy(
        update={"name": "ipris, ComBat by contrast", "combat": "contrast"}
    )
    trials: list[tuple[Recipe, str]] = [
        *((load_recipe(name), case) for name in ("perinodular", "default") for case in CASES),
        (harmonised, next(iter(CASES))),
    ]
    print("| Recipe | Data | Mean AUC | SD of a run |\n|---|---|---|---|")
    for recipe, case in trials:
        aucs = []
        for seed in range(options.runs):
            changed = CASES[case](table, np.random.default_rng(seed))
            data, run = study_data.validated(changed, recipe, seed, options.repeats)
            aucs.append(auc(data.y, run.overall.ranks))
        mean, spread = np.mean(aucs), np.std(aucs, ddof=1)
        print(f"| {recipe.name} | {case} | {mean:.3f} | {spread:.3f} |", flush=True)


if __name__ == "__main__":
    main()
