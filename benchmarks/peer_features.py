"""Pictologics' 489 features of each row of a cohort table: the nodule and two 5 mm rings.

    python -m benchmarks.peer_features COHORT.csv FEATURES.csv

This runs in the peer's environment (see `peers.run`). The table needs `id`, `image` and `mask`.
"""

import csv
import sys
from pathlib import Path

from pictologics import RadiomicsPipeline

REGIONS = {"nodule": None, "ring1": (0, 5), "ring2": (5, 10)}
MEASURING = [
    {"step": "discretise", "params": {"method": "FBS", "bin_width": 25.0, "min_val": -1000.0}},
    {
        "step": "extract_features",
        "params": {"families": ["intensity", "morphology", "texture", "histogram"]},
    },
]


def pipeline(regions: list[str], first_steps: tuple[dict, ...] = ()) -> RadiomicsPipeline:
    """163 features for each region."""
    result = RadiomicsPipeline(load_standard=False)
    for region in regions:
        ring = REGIONS[region]
        grow = (
            [{"step": "grow_mask", "params": {"from_mm": ring[0], "to_mm": ring[1]}}]
            if ring
            else []
        )
        result.add_config(region, [*first_steps, *grow, *MEASURING])
    return result


def features(extractor: RadiomicsPipeline, image: Path, mask: Path) -> dict[str, float]:
    return {
        f"{region}.{name}": value
        for region, series in extractor.run(image, mask).items()
        for name, value in series.items()
    }


def main(cohort: Path, out: Path) -> None:
    extractor = pipeline(list(REGIONS))
    with cohort.open(newline="") as file:
        rows = [
            {"id": row["id"]}
            | features(extractor, cohort.parent / row["image"], cohort.parent / row["mask"])
            for row in csv.DictReader(file)
        ]
    with out.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
