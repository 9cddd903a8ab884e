"""Tune SEGvAC and its baseline on folds 1 to 3 of cubes.csv, by the same search for each.

    python -m training.segvac DATA_DIR [rules] [segvac] [contour]

Starts from the values in segmentation/segvac/tuning.py and prints their replacements.
"""

import sys
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

import numpy as np

from spicula.core.geometry import Volume
from spicula.io.cohort import read_cohort
from spicula.io.masks import read_mask
from spicula.io.scans import read_scan
from spicula.segmentation.outline import NoNodule
from spicula.segmentation.overlap import overlap
from spicula.segmentation.segvac import tuning
from spicula.segmentation.segvac.acceptance import nodule_at
from spicula.segmentation.segvac.patch import Patch
from spicula.segmentation.segvac.refinement import refined
from spicula.segmentation.segvac.removal import retained
from spicula.segmentation.segvac.structure import surroundings

FACTORS = (1.6, 1.15)
SMALLEST_GAIN = 0.0002
PRESSURE_STEP = 0.1


class Example:
    def __init__(self, case):
        scan = read_scan(case.image)
        self.patch = Patch.around(scan, case.click)
        self.reference, _ = read_mask(case.mask, scan)

    def found(self, rules):
        around = surroundings(self.patch.image, self.patch.click, rules)
        return around, nodule_at(around, self.patch.click, rules)

    def dice_of_rules(self, rules):
        _, nodule = self.found(rules)
        return self.dice(Volume(nodule.mask, self.patch.image.grid).trimmed())

    def dice_of_contour(self, weights):
        around, nodule, kept = prepared(self)
        return self.dice(refined(self.patch.image, around, nodule, kept, nodule.mask, weights))

    def dice(self, share):
        return overlap(self.reference, self.patch.mask_of(share)).dice


@cache
def prepared(example):
    around, nodule = example.found(tuning.RULES)
    return around, nodule, retained(nodule)


def mean_dice(dice, examples, values):
    def or_zero(example):
        try:
            return dice(example, values)
        except NoNodule:
            return 0.0

    return np.mean([or_zero(example) for example in examples])


def searched(dice, examples, values):
    """Coordinate ascent: scale each value up, else down, for as long as that gains."""
    best = mean_dice(dice, examples, values)
    for factor in FACTORS:
        for name, value in asdict(values).items():
            if name.startswith("affinity") and values.affinity_level is None:
                continue
            for power in (1, -1):
                while True:
                    now = getattr(values, name)
                    step = PRESSURE_STEP * (factor - 1) * power
                    moved = now + step if name == "pressure" else now * factor**power
                    trial = replace(values, **{name: float(f"{moved:.3g}")})
                    if (score := mean_dice(dice, examples, trial)) < best + SMALLEST_GAIN:
                        break
                    best, values = score, trial
                if getattr(values, name) != value:
                    break
        print(f"{best:.4f}  {values}", flush=True)


def main(folder, *stages):
    cohort = read_cohort(Path(folder) / "cubes.csv")
    folds = cohort.table["fold"].astype(int)
    examples = [Example(case) for case, fold in zip(cohort.cases, folds, strict=True) if fold]
    searches = {
        "rules": (Example.dice_of_rules, tuning.RULES),
        "segvac": (Example.dice_of_contour, tuning.SEGVAC),
        "contour": (Example.dice_of_contour, tuning.CONTOUR),
    }
    for stage in stages or searches:
        dice, values = searches[stage]
        searched(dice, examples, values)


if __name__ == "__main__":
    main(*sys.argv[1:])
