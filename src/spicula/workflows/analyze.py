"""One nodule: from a click or a mask to its outline, measurements, features, score and report."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spicula.core.errors import InputError
from spicula.core.files import spare_inputs, staged
from spicula.core.geometry import Point, as_point
from spicula.core.nodule import Nodule
from spicula.core.scan import Scan
from spicula.features import catalogue
from spicula.features.context import Context
from spicula.features.measurements import measure
from spicula.features.settings import Settings
from spicula.io.clicks import point_of_voxel, read_markups
from spicula.io.masks import read_mask, write_mask
from spicula.io.scans import read_scan
from spicula.models.file import Model
from spicula.models.risk import Facts, risks
from spicula.models.scoring import families_of, load_model, score_nodule, settings_of
from spicula.reports.analysis import Analysis
from spicula.segmentation.click import outline_at
from spicula.segmentation.outline import Outline
from spicula.workflows.progress import progress_bar

if TYPE_CHECKING:
    import SimpleITK as sitk

EXPORTS = {
    "maps": ["maps"],
    "slicer": ["mask.seg.nrrd"],
    "dicom": ["mask.seg.dcm", "measurements.sr.dcm"],
}
_ALWAYS = ["mask.nii.gz", "report.html", "result.json"]


def analyze(
    scan: str | Path | sitk.Image,
    *,
    at: Sequence[float] | str | Path | None = None,
    voxel: Sequence[float] | None = None,
    mask: str | Path | sitk.Image | None = None,
    segment: str | None = None,
    series: str | None = None,
    method: str = "learned",
    segmenter: str | Path | None = None,
    first_slice: int | None = None,
    last_slice: int | None = None,
    add: Iterable[Sequence[float]] = (),
    remove: Iterable[Sequence[float]] = (),
    model: str | Path | None = None,
    families: Iterable[str] | str | None = None,
    settings: Mapping[str, Any] | None = None,
    facts: Mapping[str, Any] | None = None,
    export: Iterable[str] = (),
    out: str | Path | None = None,
) -> Analysis:
    """Outline, measure and score one nodule and, given `out`, write its files there.

    Name the nodule by one of `at` (LPS millimetres, or a Slicer markups file with one point),
    `voxel` (the file's i, j, k) and `mask`. The LPS points in `add` and `remove` correct the
    outline. `families` and `settings` choose the reported features; the score always uses the
    model's own. `facts` are for Brock and Mayo. `export` takes `maps`, `slicer` and `dicom`.
    """
    if sum(given is not None for given in (at, voxel, mask)) != 1:
        raise InputError("Name the nodule in exactly one way: at, voxel or mask.")
    export = [export] if isinstance(export, str) else list(export)
    if unknown := set(export) - set(EXPORTS):
        raise InputError(f"There is no export '{min(unknown)}'. Choose from {', '.join(EXPORTS)}.")
    if out is not None:
        names = _ALWAYS + [name for kind in export for name in EXPORTS[kind]]
        spare_inputs([Path(out, name) for name in names], [scan, mask, at, model])
    options: dict[str, Any] = {
        "model": load_model(model),
        "families": catalogue.checked(families),
        "settings": Settings.parse(settings),
        "facts": Facts.parse(facts or {}),
    }
    with progress_bar("Analysing", 4) as advance:
        ct = read_scan(scan, series=series)
        if "dicom" in export:
            from spicula.io.exports import check_exportable

            check_exportable(ct)
        advance()
        if mask is not None:
            given, warnings = read_mask(mask, ct, segment=segment)
            outline = Outline(given, "given", warnings=warnings)
        else:
            outline = outline_at(
                ct,
                _click(ct, at, voxel),
                method=method,
                segmenter=Path(segmenter) if segmenter else None,
                first_slice=first_slice,
                last_slice=last_slice,
            )
        add, remove = list(add), list(remove)
        if add or remove:
            outline = _corrected(ct, outline, add, remove)
        advance()
        analysis = analyze_outline(ct, outline, **options)
        advance()
        if out is not None:
            _write(analysis, ct, Path(out), export)
    return analysis


def analyze_outline(
    scan: Scan,
    outline: Outline,
    *,
    model: Model | None = None,
    facts: Facts | None = None,
    families: Sequence[str] = catalogue.DEFAULT_FAMILIES,
    settings: Settings | None = None,
    covariates: Mapping[str, Any] | None = None,
) -> Analysis:
    """Everything that follows from an outline."""
    model = load_model(model)
    settings = settings or Settings()
    wanted = {settings_of(model): families_of(model)}
    wanted[settings] = catalogue.checked({*wanted.get(settings, ()), *families})
    margin_mm = max(catalogue.margin_mm(names, each) for each, names in wanted.items())
    nodule = Nodule.from_scan(scan, outline.mask, margin_mm)
    contexts = {each: Context(nodule, each, scan) for each in wanted}
    features = {each: catalogue.extract(contexts[each], names) for each, names in wanted.items()}
    measurements = measure(nodule)
    own = settings_of(model)
    score = score_nodule(model, contexts[own], features[own], measurements, covariates or {})
    noted = [warning for context in contexts.values() for warning in context.warnings]
    return Analysis(
        outline=outline,
        nodule=nodule,
        context=contexts[settings],
        measurements=measurements,
        features=features[settings],
        score=score,
        risks=risks(facts or Facts(), measurements.long_axis_mm, measurements.type),
        warnings=tuple(dict.fromkeys([*scan.warnings, *outline.warnings, *noted])),
    )


def _click(
    scan: Scan, at: Sequence[float] | str | Path | None, voxel: Sequence[float] | None
) -> Point:
    if voxel is not None:
        return point_of_voxel(scan, _point(voxel))
    if not isinstance(at, str | Path):
        return _point(at)
    points = read_markups(Path(at))
    if len(points) != 1:
        listed = "; ".join(",".join(f"{value:.1f}" for value in point) for point in points)
        raise InputError(f"{at} holds {len(points)} points. Give one of them with --at: {listed}")
    return points[0]


def _corrected(scan: Scan, outline: Outline, add: list[Any], remove: list[Any]) -> Outline:
    from spicula.segmentation.edits import add_part, remove_part

    mask = outline.mask
    for edit, points in ((add_part, add), (remove_part, remove)):
        for point in points:
            mask = edit(scan, mask, _point(point))
    return Outline(mask, "corrected")


def _point(values: Any) -> Point:
    try:
        return as_point(values)
    except (TypeError, ValueError):
        raise InputError(f"{values!r} is no point. Give three numbers.") from None


def _write(analysis: Analysis, scan: Scan, folder: Path, export: Sequence[str]) -> None:
    from spicula.reports.nodule import report_html

    result = analysis.as_json()
    with staged(folder) as scratch:
        write_mask(analysis.mask, scan, scratch / "mask.nii.gz")
        (scratch / "result.json").write_text(json.dumps(result, indent=1), "utf-8")
        (scratch / "report.html").write_text(report_html(analysis), "utf-8")
        if "slicer" in export:
            write_mask(analysis.mask, scan, scratch / EXPORTS["slicer"][0])
        if "dicom" in export:
            from spicula.io.exports import write_measurement_report, write_seg

            seg, report = (scratch / name for name in EXPORTS["dicom"])
            write_seg(analysis.mask, scan, seg)
            write_measurement_report(analysis.mask, scan, result, seg, report)
        if "maps" in export:
            from spicula.features.pictures import saved_volumes
            from spicula.io.images import write_volume

            for name, volume in saved_volumes(analysis.context).items():
                write_volume(volume, scratch / "maps" / f"{name}.nii.gz")
