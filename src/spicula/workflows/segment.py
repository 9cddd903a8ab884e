"""A cohort's clicks to masks."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import pandas as pd

from spicula.core.files import staged
from spicula.io.cohort import read_cohort
from spicula.io.tables import write_table
from spicula.segmentation.click import check_method
from spicula.workflows.jobs import Segmenting
from spicula.workflows.results import check_outputs, facts_table, joined
from spicula.workflows.runner import TIMEOUT_S
from spicula.workflows.runner.cohort import Workers, run_cases
from spicula.workflows.runner.job import Result


def segment(
    cohort: str | Path | pd.DataFrame,
    *,
    out: str | Path,
    method: str = "learned",
    segmenter: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout: float = TIMEOUT_S,
) -> pd.DataFrame:
    """Write `<id>.nii.gz` for each row and `cohort.csv`, which points at them, into `out`.

    A row's own mask is only compared with the new one; if the row has no click, the middle of its
    mask serves. The table that is returned has paths relative to the working folder.
    """
    job = Segmenting(method, Path(segmenter).resolve() if segmenter else None)
    check_method(job.method, job.segmenter)
    workers = Workers(jobs, scheduler, timeout)
    rows = read_cohort(cohort)
    folder = Path(out)
    names = [f"{case.id}.nii.gz" for case in rows.cases]
    check_outputs([folder / name for name in [*names, "cohort.csv"]], rows, cohort)
    results = [Result()] * len(names)

    def table_in(place: Path, prefix: Path) -> pd.DataFrame:
        table = rows.table_for(place).rename(columns={"segment": "input_segment"})
        masks = [
            None if r.error else (prefix / n).as_posix()
            for n, r in zip(names, results, strict=True)
        ]
        facts = facts_table(results)
        facts.insert(0, "mask", pd.Series(masks, dtype="str"))
        if "mask" in table:
            # A refusal is a miss; left empty, it would flatter the mean.
            missed = table["mask"].notna().to_numpy() & facts["mask"].isna()
            facts["dice"] = facts.get("dice", pd.Series(index=facts.index, dtype=float)).mask(
                missed, 0.0
            )
        return joined(table, [facts], results)

    with staged(folder) as scratch:
        for row, result in run_cases(rows.cases, job, workers, "Outlining"):
            if not result.error:
                (scratch / names[row]).write_bytes(result.arrays["nifti"].tobytes())
            results[row] = replace(result, arrays={})
        write_table(table_in(folder, Path()), scratch / "cohort.csv", None)
    return table_in(Path.cwd(), folder)
