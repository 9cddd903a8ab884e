"""Options and endings that commands share. Nothing slow is imported here."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    import pandas as pd

_LISTED_FAILURES = 10

Cohort = Annotated[Path, typer.Argument(help="The cohort table: CSV or Excel, a row per nodule.")]
OutFolder = Annotated[Path, typer.Option("--out", "-o", help="The folder to write into.")]
OutTable = Annotated[Path, typer.Option("--out", "-o", help="A .csv, .parquet or .xlsx to write.")]
Jobs = Annotated[int | None, typer.Option(min=1, help="Worker processes. Default: one a core.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
]
Timeout = Annotated[float, typer.Option(min=1, help="Seconds after which a row is given up.")]
ModelFile = Annotated[
    Path | None, typer.Option("--model", help="A .spicula model. Default: the bundled one.")
]
Method = Annotated[str, typer.Option(help="How to outline: learned, segvac or contour.")]
Segmenter = Annotated[Path | None, typer.Option(help="A network from train-segmenter.")]
Series = Annotated[str | None, typer.Option(metavar="UID", help="One of several DICOM series.")]
Families = Annotated[
    str | None,
    typer.Option(
        help="Any of shape, ipris, perinodular, vessels, histogram, classic (the default six), "
        "ibsi and chest, separated by commas."
    ),
]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="A feature setting, such as spacing_mm=0.7."),
]


def assignments(texts: list[str] | None) -> dict[str, str]:
    """`NAME=VALUE` options as a mapping."""
    pairs = [text.partition("=") for text in texts or ()]
    for name, equals, _ in pairs:
        if not equals:
            raise typer.BadParameter(f"'{name}' is not of the form NAME=VALUE.")
    return {name.strip().replace("-", "_"): value.strip() for name, _, value in pairs}


def finish_table(table: pd.DataFrame, path: Path) -> None:
    """Say what was written and which rows failed; any failure makes the exit status 1."""
    failed = table[table["error"].notna()]
    typer.echo(f"{len(table) - len(failed)} of {len(table)} rows done: {path}")
    for name, error in failed[["id", "error"]].head(_LISTED_FAILURES).itertuples(index=False):
        typer.echo(f"{name}: {error}", err=True)
    if len(failed) > _LISTED_FAILURES:
        typer.echo(f"The error column has {len(failed) - _LISTED_FAILURES} more.", err=True)
    if len(failed):
        raise typer.Exit(1)
