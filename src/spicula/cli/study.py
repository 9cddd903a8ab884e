from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from spicula.cli import options


def command(
    table: Annotated[
        Path, typer.Argument(help="A cohort or feature table, with a `label` column.")
    ],
    out: options.OutFolder,
    recipe: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME_OR_FILE",
            help="shape, ipris, perinodular, vessels, histogram, classic, lenet, transfer, a "
            "paper's further experiments such as shape-paper, or a TOML file. Repeat it to "
            "compare recipes on the same splits. Default: Spicula's best.",
        ),
    ] = None,
    test: Annotated[Path | None, typer.Option(help="A second table, as a locked test set.")] = None,
    join: Annotated[
        list[Path] | None,
        typer.Option(
            help="Another tool's features, or covariates, matched by id, mask or patient."
        ),
    ] = None,
    readers: Annotated[
        list[Path] | None,
        typer.Option(help="Readers' 1-5 scores: id, reader, score. Default: those of `view`."),
    ] = None,
    positive: Annotated[
        str | None, typer.Option(metavar="LABEL", help="The positive class, if it is not plain.")
    ] = None,
    one_row_per_patient: Annotated[
        bool,
        typer.Option("--one-row-per-patient", help="Each row without a patient is another one."),
    ] = False,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same numbers.")] = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Validate a model on labelled nodules, and write its report."""
    from spicula.workflows.study import study

    result = study(
        table,
        recipe=recipe or "default",
        out=out,
        test=test,
        join=join or (),
        readers=readers or (),
        positive=positive,
        one_row_per_patient=one_row_per_patient,
        seed=seed,
        jobs=jobs,
        scheduler=scheduler,
    )
    typer.echo(result)
    options.finish_table(result.rows, out / "report.html")
