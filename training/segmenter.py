"""Rebuild both weight files of the learned segmenter.

    python -m training.segmenter COHORT WORK_DIR

COHORT is cubes.csv. The first file never sees fold 0 and is the one that is measured; the bundled
one is trained further from it on all folds. Run again, the command resumes.
"""

import shutil
import sys
from pathlib import Path

import spicula
from spicula.io.cohort import read_cohort
from spicula.segmentation.learned.search import BUNDLED

HELD_OUT = Path(__file__).with_name("segmenter-without-fold-0.onnx")


def main(cohort: str, work: str) -> None:
    import torch

    torch.set_num_threads(1)  # sums depend on how they are shared out
    table = read_cohort(cohort).table_for(Path.cwd())
    seen = table[table["fold"] != 0]
    first = spicula.train_segmenter(seen, out=Path(work, "first"))
    second = spicula.train_segmenter(
        seen, out=Path(work, "second"), start=first, steps=7000, seed=1
    )
    shutil.copy(second, HELD_OUT)
    final = spicula.train_segmenter(table, out=Path(work, "all"), start=second, steps=2500, seed=2)
    shutil.copy(final, BUNDLED)


if __name__ == "__main__":
    main(*sys.argv[1:])
