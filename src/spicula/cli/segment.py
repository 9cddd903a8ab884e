from __future__ import annotations

import typer

from spicula.cli import options
from spicula.workflows.runner import TIMEOUT_S


def command(
    cohort: options.Cohort,
    out: options.OutFolder,
    method: options.Method = "learned",
    segmenter: options.Segmenter = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    timeout: options.Timeout = TIMEOUT_S,
) -> None:
    """Outline every nodule of a cohort from its click."""
    from spicula.workflows.segment import segment

    table = segment(
        cohort,
        out=out,
        method=method,
        segmenter=segmenter,
        jobs=jobs,
        scheduler=scheduler,
        timeout=timeout,
    )
    if "dice" in table:
        typer.echo(f"Mean Dice against the given masks: {table['dice'].mean():.3f}")
    options.finish_table(table, out / "cohort.csv")
