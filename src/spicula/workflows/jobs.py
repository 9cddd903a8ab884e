"""What `segment`, `extract` and `predict` do to one row, inside a worker."""

from __future__ import annotations

import hashlib
import tempfile
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from spicula.core.nodule import Nodule
from spicula.core.scan import Scan
from spicula.features import catalogue
from spicula.features.context import Context
from spicula.features.measurements import measure
from spicula.features.placement import misplacement
from spicula.features.settings import Settings
from spicula.io.case import Case
from spicula.io.masks import read_mask, write_mask
from spicula.models.file import Model
from spicula.models.scoring import families_of, settings_of
from spicula.segmentation.click import outline_at
from spicula.segmentation.outline import Outline
from spicula.segmentation.overlap import overlap
from spicula.segmentation.parts import middle_of
from spicula.workflows.analyze import analyze_outline
from spicula.workflows.runner.job import Result


def outline_of(scan: Scan, case: Case) -> Outline:
    """The row's mask or, without one, the outline of its click."""
    if case.mask:
        mask, warnings = read_mask(case.mask, scan, segment=case.segment)
        return Outline(mask, "given", warnings=warnings)
    assert case.click
    return outline_at(scan, case.click)


@dataclass(frozen=True)
class Segmenting:
    """The mask comes back as its file's bytes, so a resumed run need not open the scan."""

    method: str
    segmenter: Path | None

    @property
    def key(self) -> str:
        weights = self.segmenter and hashlib.sha256(self.segmenter.read_bytes()).hexdigest()
        return f"segment {self.method} {weights}"

    def __call__(self, scan: Scan, case: Case) -> Result:
        given = outline_of(scan, case) if case.mask else None
        click = case.click or middle_of(given.mask)  # type: ignore[union-attr]
        outline = outline_at(scan, click, method=self.method, segmenter=self.segmenter)
        facts: dict[str, Any] = {
            "volume_mm3": outline.mask.values.sum() * scan.grid.voxel_mm3,
            "confidence": outline.confidence,
        }
        if given:
            agreement = overlap(given.mask, outline.mask)
            facts |= {
                "dice": agreement.dice,
                "over_segmentation": agreement.over,
                "under_segmentation": agreement.under,
            }
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "mask.nii.gz")
            write_mask(outline.mask, scan, path)
            file = np.fromfile(path, np.uint8)
        warnings = (*scan.warnings, *(given.warnings if given else ()), *outline.warnings)
        return Result(facts, {"nifti": file}, warnings)


@dataclass(frozen=True)
class Extracting:
    families: tuple[str, ...]
    settings: Settings

    @property
    def key(self) -> str:
        return f"extract {catalogue.FEATURE_VERSION} {self!r}"

    def __call__(self, scan: Scan, case: Case) -> Result:
        outline = outline_of(scan, case)
        margin_mm = catalogue.margin_mm(self.families, self.settings)
        nodule = Nodule.from_scan(scan, outline.mask, margin_mm)
        context = Context(nodule, self.settings, scan)
        features = catalogue.extract(context, self.families)
        size = measure(nodule)
        facts = {
            "patient": scan.patient_key,
            "vendor": scan.acquisition.vendor,
            "kernel": scan.acquisition.kernel,
            "slice_thickness_mm": scan.thickness_mm,
        }
        if not context.cut_off:
            facts |= {"volume_mm3": size.volume_mm3, "long_axis_mm": size.long_axis_mm}
        if misplaced := misplacement(nodule):
            context.warn(misplaced)
        arrays = {"features": np.fromiter(features.values(), float)}
        warnings = (*scan.warnings, *outline.warnings, *context.warnings)
        return Result(facts | {"nodule_type": size.type}, arrays, warnings)


@dataclass(frozen=True)
class CaseWithCovariates(Case):
    covariates: tuple[tuple[str, Any], ...] = ()


@dataclass(frozen=True)
class Predicting:
    """Workers load the model from its file once, rather than receive it with every scan."""

    path: Path
    digest: str

    @property
    def key(self) -> str:
        return f"predict {catalogue.FEATURE_VERSION} {self.digest}"

    def __call__(self, scan: Scan, case: Case) -> Result:
        assert isinstance(case, CaseWithCovariates)
        model = _loaded(self)
        analysis = analyze_outline(
            scan,
            outline_of(scan, case),
            model=model,
            families=families_of(model),
            settings=settings_of(model),
            covariates=dict(case.covariates),
        )
        facts = asdict(analysis.measurements)
        del facts["long_axis"], facts["short_axis"]
        facts["nodule_type"] = facts.pop("type")
        facts |= {f"predicted_{grade.name}": grade.value for grade in analysis.score.grades}
        facts |= {"confidence": analysis.outline.confidence, "score": analysis.score.value}
        return Result(facts, warnings=(*analysis.warnings, *analysis.score.cautions))


@lru_cache(maxsize=1)
def _loaded(job: Predicting) -> Model:
    return Model.load(job.path)
