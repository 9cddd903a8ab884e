"""A made-up chest, written as DICOM and analysed like any other scan."""

from __future__ import annotations

import csv
from pathlib import Path

from spicula.core.errors import InputError
from spicula.core.files import staged
from spicula.core.phantoms import chest
from spicula.io.dicom_write import write_series
from spicula.reports.analysis import Analysis
from spicula.workflows.analyze import analyze

NODULES = ("smooth", "spiculated")
_MARKER = ".spicula-demo"


def demo(out: str | Path = "demo") -> dict[str, Analysis]:
    """Write `ct/`, `cohort.csv` and a folder of results for each of two nodules into `out`."""
    folder = Path(out)
    taken = [name for name in ("ct", "cohort.csv", *NODULES) if (folder / name).exists()]
    if taken and not (folder / _MARKER).exists():
        raise InputError(f"{folder / taken[0]} exists and is not the demo's. Write elsewhere.")
    phantom = chest()
    clicks = dict(zip(NODULES, phantom.centres, strict=True))
    with staged(folder) as scratch:
        (scratch / _MARKER).touch()
        write_series(phantom.hu, scratch / "ct")
        with (scratch / "cohort.csv").open("w", newline="") as file:
            rows = [(name, "ct", *click) for name, click in clicks.items()]
            csv.writer(file).writerows([("id", "image", "x", "y", "z"), *rows])
    return {name: analyze(folder / "ct", at=at, out=folder / name) for name, at in clicks.items()}
