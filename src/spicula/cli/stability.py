from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from spicula.cli import options
from spicula.workflows.runner import TIMEOUT_S


def command(
    tables: Annotated[
        list[Path],
        typer.Argument(
            help="Feature or cohort tables of the same nodules, paired by id. A single cohort is "
            "compared with copies that have perturbed masks and noise."
        ),
    ],
    out: options.OutFolder,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Compare these columns. Default: all features."),
    ] = None,
    families: options.Families = None,
    settings: options.Set = None,
    repeats: Annotated[int | None, typer.Option(help="Perturbed copies. Default: 3.")] = None,
    outline_mm: Annotated[
        float | None, typer.Option(help="SD of the outline's displacement. Default: 0.55.")
    ] = None,
    noise_hu: Annotated[float | None, typer.Option(help="SD of the noise. Default: 20.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same copies.")] = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    timeout: options.Timeout = TIMEOUT_S,
) -> None:
    """Measure how well each feature repeats (ICC), and write its report."""
    import pandas as pd

    from spicula.reports.stability import headline
    from spicula.workflows.stability import stability

    features = stability(
        tables,
        out=out,
        columns=column or (),
        families=families,
        settings=options.assignments(settings),
        repeats=repeats,
        outline_mm=outline_mm,
        noise_hu=noise_hu,
        seed=seed,
        jobs=jobs,
        scheduler=scheduler,
        timeout=timeout,
    )
    run = features.attrs["spicula"]
    typer.echo("\n".join([headline(features), *run["notices"]]))
    rows = [(None, None)] * run["nodules"] + list(run["failed"].items())
    options.finish_table(pd.DataFrame(rows, columns=["id", "error"]), out / "report.html")
