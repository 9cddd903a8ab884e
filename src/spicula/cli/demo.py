from __future__ import annotations

from pathlib import Path

import typer

from spicula.cli import options
from spicula.cli.analyze import summarise


def command(out: options.OutFolder = Path("demo")) -> None:
    """Make a chest phantom and analyse its two nodules."""
    from spicula.workflows.compiling import announce_compiling
    from spicula.workflows.demo import demo

    announce_compiling()
    for name, analysis in demo(out).items():
        typer.echo(f"The {name} nodule")
        summarise(analysis, out / name)
        typer.echo()
    typer.echo(f"To click on them yourself: spicula view {out / 'ct'}")
