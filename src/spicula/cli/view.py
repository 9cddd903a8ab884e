from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from spicula.cli import options


def command(
    source: Annotated[
        Path, typer.Argument(metavar="SCAN_OR_COHORT", help="A CT, or a cohort table.")
    ],
    reader: Annotated[
        str | None, typer.Option(metavar="NAME", help="Score the cohort blinded, as this reader.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 is any free port.")] = 0,
    series: options.Series = None,
    model: options.ModelFile = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="Save here rather than beside the input.")
    ] = None,
    jobs: options.Jobs = None,
    browser: Annotated[bool, typer.Option(help="From a terminal, open the browser.")] = True,
) -> None:
    """Click nodules in the browser, review a cohort's outlines, or run a blinded reading."""
    import webbrowser

    from spicula.viewer.launch import view
    from spicula.workflows.compiling import announce_compiling

    announce_compiling()
    viewer = view(source, reader=reader, port=port, series=series, model=model, out=out, jobs=jobs)
    typer.echo(viewer.url)
    typer.echo("Open that address. Each step is saved at once; Ctrl+C stops the viewer.", err=True)
    if browser and sys.stdout.isatty():
        webbrowser.open(viewer.url)
    viewer.wait()
