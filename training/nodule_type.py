"""Fit the rule that tells solid nodules from the rest, for `features/measurements.py`.

    python -m training.nodule_type COHORT

COHORT is cubes.csv. The outlines are those of clicks, and fold 0 takes no part.
"""

import sys
from contextlib import suppress

import numpy as np
from sklearn.linear_model import LogisticRegression

from spicula import InputError
from spicula.core.nodule import Nodule
from spicula.features.measurements import isotropic, solid_signs
from spicula.io.cohort import read_cohort
from spicula.io.scans import read_scan
from spicula.segmentation.click import outline_at
from training.segmenter import HELD_OUT


def main(path: str) -> None:
    cohort, signs, solid = read_cohort(path), [], []
    for case, row in zip(cohort.cases, cohort.table.itertuples(), strict=True):
        if row.fold != 0:
            with suppress(InputError):
                scan = read_scan(case.image)
                mask = outline_at(scan, case.click, segmenter=HELD_OUT).mask
                signs.append(solid_signs(*isotropic(Nodule.from_scan(scan, mask, 20))[1:]))
                solid.append(row.reader_texture >= 4)
    fit = LogisticRegression(C=np.inf, solver="newton-cholesky").fit(signs, solid)
    per_hu = fit.coef_[0, 0]
    print(f"SOLID_WEIGHTS_HU = {tuple(round(w / per_hu) for w in fit.coef_[0])}")
    print(f"SOLID_FROM_HU = {round(-fit.intercept_[0] / per_hu)}")


if __name__ == "__main__":
    main(sys.argv[1])
