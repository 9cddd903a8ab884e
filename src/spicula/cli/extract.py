from __future__ import annotations

from spicula.cli import options
from spicula.workflows.runner import TIMEOUT_S


def command(
    cohort: options.Cohort,
    out: options.OutTable,
    families: options.Families = None,
    settings: options.Set = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    timeout: options.Timeout = TIMEOUT_S,
) -> None:
    """Compute the features of every nodule of a cohort."""
    from spicula.workflows.extract import extract

    table = extract(
        cohort,
        families=families,
        settings=options.assignments(settings),
        jobs=jobs,
        scheduler=scheduler,
        timeout=timeout,
        out=out,
    )
    options.finish_table(table, out)
