from __future__ import annotations

import typer

from spicula.cli import options
from spicula.workflows.runner import TIMEOUT_S


def command(
    cohort: options.Cohort,
    out: options.OutTable,
    model: options.ModelFile = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    timeout: options.Timeout = TIMEOUT_S,
) -> None:
    """Measure and score every nodule of a cohort."""
    from spicula.workflows.predict import predict

    table = predict(cohort, model=model, jobs=jobs, scheduler=scheduler, timeout=timeout, out=out)
    typer.echo(table["score_meaning"].iloc[0])
    options.finish_table(table, out)
