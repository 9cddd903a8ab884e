"""Training the one-click segmenter on a cohort's masks, anew or from an existing one."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from spicula.core.errors import InputError, missing_extra
from spicula.core.files import atomic
from spicula.core.geometry import Grid, Volume, as_point
from spicula.core.nodule import Nodule
from spicula.core.scan import Scan
from spicula.features.lattice import Lattice
from spicula.io.case import Case
from spicula.io.cohort import read_cohort
from spicula.io.masks import read_bit_masks, read_mask
from spicula.segmentation.learned import search
from spicula.segmentation.learned.examples import Example
from spicula.workflows.progress import progress_bar
from spicula.workflows.results import check_outputs
from spicula.workflows.runner.cohort import Workers, run_cases
from spicula.workflows.runner.job import Result

_SURROUND_MM = 30.0
_RATE_ANEW, _RATE_FURTHER = 0.005, 0.002


@dataclass(frozen=True)
class CaseWithReaders(Case):
    """`readers` is an image whose bit n is reader n's outline; `digest` is of its content."""

    readers: Path | None = None
    digest: str = ""


class Cutting:
    """A nodule's surroundings at 1 mm."""

    key = "training cube"

    def __call__(self, scan: Scan, case: Case) -> Result:
        assert isinstance(case, CaseWithReaders) and case.mask
        mask, _ = read_mask(case.mask, scan, segment=case.segment)
        nodule = Nodule.from_scan(scan, mask, _SURROUND_MM)
        lattice = Lattice(nodule.mask, 1.0)
        grid = lattice.grid_around_mask(_SURROUND_MM)
        outlines = read_bit_masks(case.readers, scan) if case.readers else [mask]
        shares = [lattice.sampled(o.placed_on(nodule.mask.grid).values, grid) for o in outlines]
        arrays = {
            "hu": np.rint(lattice.sampled(nodule.image.values, grid)).astype(np.int16),
            "mask": lattice.mask_on(grid),
            "agreement": np.mean(shares, axis=0, dtype=float),
        }
        return Result({"origin": grid.origin}, arrays)


def train_segmenter(
    cohort: str | Path | pd.DataFrame,
    *,
    out: str | Path,
    steps: int = 11_000,
    seed: int = 0,
    start: str | Path | None = None,
    jobs: int | None = None,
) -> Path:
    """Train on every row, write `segmenter.onnx` into `out` and return its path.

    `start` is a segmenter to train further, or `"bundled"`. The same call resumes a stopped run.
    """
    try:
        from spicula.segmentation.learned import training
    except ImportError:
        raise missing_extra("deep", "Training a segmenter") from None
    if steps < 1:
        raise InputError("Training needs at least one step.")
    weights = search.BUNDLED if start == "bundled" else Path(start) if start else None
    if weights:
        search.load_network(weights)
    target = Path(out, "segmenter.onnx")
    examples = _examples(cohort, target, weights, jobs)
    # Named for all that the run depends on, so that no other run can be resumed from it.
    run = hashlib.sha256(repr((steps, seed)).encode() + (weights.read_bytes() if weights else b""))
    for example in examples:
        run.update(example.hu.tobytes() + example.target.tobytes())
    with progress_bar("Training", steps) as advance:
        graph = training.train(
            examples,
            start=weights,
            steps=steps,
            seed=seed,
            rate=_RATE_FURTHER if weights else _RATE_ANEW,
            checkpoint=Path(out, f"checkpoint-{run.hexdigest()[:12]}.pt"),
            on_step=advance,
        )
    with atomic(target) as path:
        path.write_bytes(graph)
    return target


def _examples(
    cohort: str | Path | pd.DataFrame, target: Path, weights: Path | None, jobs: int | None
) -> list[Example]:
    rows = read_cohort(cohort)
    check_outputs([target], rows, weights)
    table = rows.table_for(Path.cwd())
    cases = []
    for case, cell in zip(rows.cases, table.get("readers", [None] * len(table)), strict=True):
        if not case.mask:
            raise InputError(f"Row {case.id} has no mask. Training needs one on every row.")
        readers = Path(cell).resolve() if str(cell).endswith(".nii.gz") else None
        digest = hashlib.sha256(readers.read_bytes()).hexdigest() if readers else ""
        cases.append(CaseWithReaders(**vars(case), readers=readers, digest=digest))
    results = dict(run_cases(cases, Cutting(), Workers(jobs), "Reading"))
    owners = table.get("patient", table["image"]).fillna(table["image"])
    masks, siblings = [], defaultdict(list)
    for row, (case, owner) in enumerate(zip(cases, owners, strict=True)):
        if results[row].error:
            raise InputError(f"Row {case.id}: {results[row].error}")
        values, origin = results[row].arrays["mask"], as_point(results[row].facts["origin"])
        masks.append(Volume(values, Grid(origin, (1.0,) * 3, values.shape)))
        siblings[owner].append(row)
    examples = []
    for row, (mask, owner) in enumerate(zip(masks, owners, strict=True)):
        others = np.zeros_like(mask.values)
        for other in set(siblings[owner]) - {row}:
            others |= masks[other].resampled(mask.grid, outside=0).values > 0.5
        arrays = results.pop(row).arrays
        examples.append(Example.build(arrays["hu"], mask.values, arrays["agreement"], others))
    return examples
