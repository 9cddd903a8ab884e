from __future__ import annotations

import gc
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spicula.cli import options

if TYPE_CHECKING:
    from spicula.reports.analysis import Analysis

_MARKUPS = (".json", ".fcsv")
Slice = Annotated[
    int | None, typer.Option(metavar="K", help="Bounds segvac and contour; counted as in --voxel.")
]


def command(
    scan: Annotated[Path, typer.Argument(help="A DICOM folder or zip, NIfTI, NRRD or MetaImage.")],
    out: options.OutFolder,
    at: Annotated[
        str | None,
        typer.Option(metavar="X,Y,Z", help="A click in LPS mm, or a Slicer markups file."),
    ] = None,
    voxel: Annotated[
        str | None, typer.Option(metavar="I,J,K", help="A click as column, row and slice, from 0.")
    ] = None,
    mask: Annotated[
        Path | None, typer.Option(help="Your own outline, in place of a click.")
    ] = None,
    segment: Annotated[
        str | None, typer.Option(help="One of several segments in the mask.")
    ] = None,
    series: options.Series = None,
    method: options.Method = "learned",
    segmenter: options.Segmenter = None,
    first_slice: Slice = None,
    last_slice: Slice = None,
    add: Annotated[
        list[str] | None, typer.Option(metavar="X,Y,Z", help="Add the part at this click.")
    ] = None,
    remove: Annotated[
        list[str] | None, typer.Option(metavar="X,Y,Z", help="Remove the part at this click.")
    ] = None,
    model: options.ModelFile = None,
    families: options.Families = None,
    settings: options.Set = None,
    fact: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE",
            help="For Brock and Mayo: age, sex, smoked, family_history, emphysema, "
            "extrathoracic_cancer, lobe, nodule_count, spiculation.",
        ),
    ] = None,
    export: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND",
            help="Also write maps (texture, rings, vessels), slicer (.seg.nrrd) or dicom (SEG and "
            "SR, which carry the study's patient fields).",
        ),
    ] = None,
) -> None:
    """Outline, measure and score one nodule."""
    if sum(given is not None for given in (at, voxel, mask)) != 1:
        raise typer.BadParameter("Give exactly one of --at, --voxel and --mask.")
    click = at if at is None or at.lower().endswith(_MARKUPS) else _triple(at)
    index = None if voxel is None else _triple(voxel)

    gc.disable()  # one nodule leaves little garbage
    from spicula.workflows.analyze import analyze
    from spicula.workflows.compiling import announce_compiling

    announce_compiling()
    analysis = analyze(
        scan,
        at=click,
        voxel=index,
        mask=mask,
        segment=segment,
        series=series,
        method=method,
        segmenter=segmenter,
        first_slice=first_slice,
        last_slice=last_slice,
        add=[_triple(text) for text in add or ()],
        remove=[_triple(text) for text in remove or ()],
        model=model,
        families=families,
        settings=options.assignments(settings),
        facts=options.assignments(fact),
        export=[kind for text in export or () for kind in text.split(",")],
        out=out,
    )
    summarise(analysis, out)


def summarise(analysis: Analysis, folder: Path) -> None:
    score = analysis.score
    rows = [*analysis.measurements.rows(), ("Score", score.text)]
    rows += [
        (risk.name, risk.note if risk.probability is None else f"{risk.probability:.3f}")
        for risk in analysis.risks
    ]
    for label, text in rows:
        typer.echo(f"{label:<25}{text}")
    typer.echo(score.meaning)
    for warning in (*score.cautions, *analysis.warnings):
        typer.echo(f"Warning: {warning}", err=True)
    typer.echo(f"Report: {folder / 'report.html'}")


def _triple(text: str) -> list[float]:
    try:
        x, y, z = map(float, re.split(r"\s*,\s*|\s+", text.replace("−", "-").strip("()[] ")))
    except ValueError:
        raise typer.BadParameter(f"'{text}' is not three numbers such as -46.7,-31.2,80.") from None
    return [x, y, z]
