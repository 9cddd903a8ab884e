"""One nodule as a page: SVG over small PNGs, since Matplotlib is too slow to import."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spicula.reports.nodule.planes import three_planes
from spicula.reports.nodule.reasons import chart
from spicula.reports.pages import render

if TYPE_CHECKING:
    from spicula.reports.analysis import Analysis


def report_html(analysis: Analysis) -> str:
    """The whole report, as one offline file."""
    from spicula.features.vessels import vessels_of
    from spicula.reports.nodule.solid import solid_views
    from spicula.reports.nodule.textures import texture_pictures

    return render(
        "nodule/report.html",
        analysis=analysis,
        chart=chart,
        planes=three_planes(analysis),
        textures=texture_pictures(analysis.context),
        solids=solid_views(analysis.context),
        branch_count=len(vessels_of(analysis.context).branches),
    )


def notebook_html(analysis: Analysis) -> str:
    """The outline, measurements and score, as a fragment that leaves the notebook's style alone."""
    planes = three_planes(analysis)
    return render("nodule/notebook.html", analysis=analysis, chart=chart, planes=planes)


def findings_html(analysis: Analysis) -> str:
    """Score, reasons and measurements in one column, for the viewer."""
    return render("nodule/findings.html", analysis=analysis, chart=chart)
