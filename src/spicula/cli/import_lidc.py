"""`spicula import-lidc`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from spicula.cli.options import OutFolder


def command(
    download: Annotated[Path, typer.Argument(help="The folder with the DICOM and the XML.")],
    out: OutFolder,
    masks: Annotated[
        str, typer.Option(help="consensus (voxels that half the readers took) or union.")
    ] = "consensus",
    label: Annotated[
        str, typer.Option(help="What the label column follows: ratings or diagnosis.")
    ] = "ratings",
    min_readers: Annotated[
        int, typer.Option(min=1, max=4, help="Keep nodules that this many readers outlined.")
    ] = 1,
    diagnoses: Annotated[
        Path | None, typer.Option(help="The diagnosis table, if it is not in the download.")
    ] = None,
) -> None:
    """Turn a LIDC-IDRI download into a cohort table with masks, ratings and diagnoses."""
    from spicula.workflows.import_lidc import import_lidc

    table = import_lidc(
        download, out=out, masks=masks, label=label, min_readers=min_readers, diagnoses=diagnoses
    )
    patients = table["patient"].nunique()
    typer.echo(f"{len(table)} nodules of {patients} patients: {out / 'cohort.csv'}")
    if unread := table.attrs["series_without_xml"]:
        typer.echo(f"CT series left out, as the download has no XML for them: {unread}")
    for failure in table.attrs["failures"]:
        typer.echo(failure, err=True)
    if table.attrs["failures"]:
        raise typer.Exit(1)
