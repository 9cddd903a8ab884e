"""A study's cohort to the learner of a recipe's `[network]`, and the patches that it reads."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from spicula.core.errors import InputError, missing_extra
from spicula.core.geometry import Array
from spicula.core.nodule import Nodule
from spicula.core.scan import Scan
from spicula.features import catalogue
from spicula.features.context import Context
from spicula.features.settings import Settings
from spicula.io.case import Case
from spicula.io.cohort import read_cohort
from spicula.models.patches import PATCHES
from spicula.workflows.jobs import outline_of
from spicula.workflows.progress import progress_bar
from spicula.workflows.runner.cohort import Workers, run_cases
from spicula.workflows.runner.job import Result

if TYPE_CHECKING:
    from spicula.studies.learner import Learner
    from spicula.studies.networks.options import TransferOptions


@dataclass(frozen=True)
class Cutting:
    """Workers import this module for it, which is why PyTorch is imported only further down."""

    patches: tuple[str, ...]

    @property
    def key(self) -> str:
        return repr(self)

    def __call__(self, scan: Scan, case: Case) -> Result:
        settings = Settings()
        mask = outline_of(scan, case).mask
        context = Context(Nodule.from_scan(scan, mask, catalogue.margin_mm((), settings)), settings)
        return Result(arrays={name: PATCHES[name](context) for name in self.patches})


def check_network(table: Mapping[str, Any]) -> None:
    """Before the slow work: the keys are right, the extra is there, and so are the weights."""
    from spicula.studies.networks.options import TransferOptions, parse_options

    options = parse_options(table)
    pretrained = isinstance(options, TransferOptions)
    if not all(map(find_spec, ["torch", "transformers"] if pretrained else ["torch"])):
        raise missing_extra("deep", f"Training '{table['kind']}'")
    if isinstance(options, TransferOptions):
        from spicula.studies.networks.checkpoint import find_checkpoint

        find_checkpoint(options.model)


def network_learner(
    table: Mapping[str, Any], cohort: pd.DataFrame, *, jobs: int | None, scheduler: str | None
) -> tuple[Learner, Array]:
    """The learner, and its inputs with an entry for each row of `cohort`."""
    from spicula.studies.networks.lenet import LeNetLearner
    from spicula.studies.networks.options import TransferOptions, parse_options

    options, workers = parse_options(table), Workers(jobs, scheduler)
    if isinstance(options, TransferOptions):
        return _transfer(options, cohort, workers)
    return LeNetLearner(options), np.array(_cut(cohort, workers, "slices", "slice_shares"), object)


def _transfer(
    options: TransferOptions, cohort: pd.DataFrame, workers: Workers
) -> tuple[Learner, Array]:
    from joblib import Parallel, delayed

    from spicula.studies.networks.checkpoint import find_checkpoint
    from spicula.studies.networks.transfer import Extractor, TransferLearner, transfer_inputs

    checkpoint = find_checkpoint(options.model)
    extractor = Extractor(checkpoint)
    patches = [nodule["largest_slice"] for nodule in _cut(cohort, workers, "largest_slice")]
    threads = Parallel(workers.jobs or -1, require="sharedmem", return_as="generator")
    features = []
    with progress_bar("Running the network", len(patches)) as advance:
        for row in threads(delayed(extractor)(patch) for patch in patches):
            features.append(row)
            advance()
    learner = TransferLearner(checkpoint, extractor.network, options.trees)
    return learner, transfer_inputs(patches, features)


def _cut(cohort: pd.DataFrame, workers: Workers, *patches: str) -> list[dict[str, Array]]:
    cases = read_cohort(cohort).cases
    results = dict(run_cases(cases, Cutting(patches), workers, "Cutting patches"))
    for row, case in enumerate(cases):
        if error := results[row].error:
            raise InputError(f"Row {case.id} gives no patch: {error} Mend or remove the row.")
    return [results[row].arrays for row in range(len(cases))]
