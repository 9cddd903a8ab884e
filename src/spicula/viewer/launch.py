"""Starting the viewer."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from spicula.core.phantoms import lung_crop
from spicula.models.scoring import load_model
from spicula.reports.nodule import findings_html
from spicula.segmentation.click import outline_at
from spicula.viewer.reading import reading_app
from spicula.viewer.review import review_app
from spicula.viewer.server import Viewer
from spicula.workflows.analyze import analyze_outline
from spicula.workflows.review.reading import Reading
from spicula.workflows.review.session import Review
from spicula.workflows.review.source import open_source

if TYPE_CHECKING:
    import pandas as pd
    import SimpleITK as sitk


def view(
    source: str | Path | sitk.Image | pd.DataFrame,
    *,
    reader: str | None = None,
    port: int = 0,
    series: str | None = None,
    model: str | Path | None = None,
    out: str | Path | None = None,
    jobs: int | None = None,
) -> Viewer:
    """Serve a scan or a cohort to a browser on this machine, and return at once.

    With `reader`, the cohort is scored blinded. Work is saved beside `source`, or in `out`.
    Port 0 is any free one.
    """
    opened = open_source(source, series, out)
    if reader is not None:
        return Viewer(reading_app(Reading(opened, reader)), port)
    review = Review(opened, load_model(model), jobs)
    _warm_up()
    return Viewer(review_app(review), port)


def _warm_up() -> None:
    """Load networks and kernels now, where the terminal can say so, not on the first click."""
    phantom = lung_crop(feeders=1)
    findings_html(analyze_outline(phantom.scan, outline_at(phantom.scan, phantom.centres[0])))
