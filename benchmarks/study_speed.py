"""mRMR beside mrmr-selection, and whole studies, in CPU seconds on one core.

python -m benchmarks.study_speed DATA_DIR [--features TABLE]
"""

from __future__ import annotations

import json
import resource
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import peers, study_data
from spicula.io.tables import write_table
from spicula.studies.selectors import Mrmr

# The perinodular paper's cohort, and its count of selected features.
ROWS, COUNT = 290, 12


def paper_sized(table: pd.DataFrame) -> pd.DataFrame:
    """290 cubes' 1,776 features. Noise fills the gaps, so that no column is dropped."""
    rows = table.dropna(subset="label").sample(ROWS, random_state=0).reset_index(drop=True)
    features = rows.filter(regex=r"^perinodular\.")
    noise = np.random.default_rng(0).normal(size=features.shape)
    features = pd.DataFrame(np.where(features.isna(), noise, features), columns=features.columns)
    return pd.concat([rows[["id", "patient", "label", "volume_mm3"]], features], axis=1)


def study_seconds(table: pd.DataFrame, recipe: str, folder: Path) -> float:
    write_table(table, folder / "features.csv")
    command = [Path(sys.executable).with_name("spicula"), "study", folder / "features.csv"]
    command += ["--recipe", recipe, "--jobs", "1", "-o", folder / recipe]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(command, check=True, env=peers.environment(), stdout=subprocess.DEVNULL)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> None:
    table = study_data.cubes(study_data.parser(__doc__).parse_args())
    sized = paper_sized(table)
    X, y = sized.iloc[:, 4:].to_numpy(), (sized["label"] == "malignant").to_numpy()
    selector = Mrmr(COUNT)
    ours = min(timeit.repeat(lambda: selector.fit(X, y), timer=time.process_time, number=1))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.savez(folder / "matrix.npz", X=X, y=y)
        peer = json.loads(peers.run("mrmr-selection", "peer_mrmr", folder / "matrix.npz", COUNT))
        same = "the same" if peer["chosen"] == selector.ranking_.tolist() else "other"
        print("| Work | Spicula | mrmr-selection | Ratio |\n|---|---|---|---|")
        print(
            f"| mRMR, {COUNT} of {X.shape[0]} × {X.shape[1]:,} ({same} features) "
            f"| {ours * 1e3:.1f} ms | {peer['seconds']:.2f} s | {peer['seconds'] / ours:.0f}× |"
        )
        for recipe, rows, size in (
            ("perinodular", sized, "that table"),
            ("default", table, "all cubes"),
        ):
            seconds = study_seconds(rows, recipe, folder)
            print(
                f"| `{recipe}` study of {size}, CSV to report | {seconds:.0f} s | | |", flush=True
            )


if __name__ == "__main__":
    main()
