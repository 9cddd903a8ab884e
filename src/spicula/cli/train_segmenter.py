from __future__ import annotations

from typing import Annotated

import typer

from spicula.cli import options


def command(
    cohort: options.Cohort,
    out: options.OutFolder,
    steps: Annotated[int, typer.Option(min=1, help="Batches of eight windows.")] = 11_000,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    start: Annotated[
        str | None, typer.Option(metavar="FILE", help="A segmenter to train further, or 'bundled'.")
    ] = None,
    jobs: options.Jobs = None,
) -> None:
    """Train the one-click segmenter on your own masks."""
    from spicula.workflows.train_segmenter import train_segmenter

    path = train_segmenter(cohort, out=out, steps=steps, seed=seed, start=start, jobs=jobs)
    typer.echo(f"Use it with: --segmenter {path}")
