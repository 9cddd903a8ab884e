"""Everything that is known of one nodule, as reports and the viewer draw it."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass
from typing import Any

from spicula.core.geometry import Volume
from spicula.core.nodule import Nodule
from spicula.core.version import VERSION
from spicula.features.catalogue import FEATURE_VERSION
from spicula.features.context import Context
from spicula.features.measurements import Measurements
from spicula.models.risk import Risk
from spicula.models.score import Score
from spicula.segmentation.outline import Outline


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """`context` holds the rings, maps and vessels behind `features`, for pictures."""

    outline: Outline
    nodule: Nodule
    context: Context
    measurements: Measurements
    features: dict[str, float]
    score: Score
    risks: tuple[Risk, ...]
    warnings: tuple[str, ...]

    @property
    def mask(self) -> Volume:
        return self.outline.mask

    def as_json(self) -> dict[str, Any]:
        """The content of `result.json`. An empty feature is null."""
        return {
            **asdict(self.measurements),
            "score": self.score.value,
            "score_meaning": self.score.meaning,
            "score_cautions": list(self.score.cautions),
            "threshold": self.score.threshold,
            "model": self.score.model,
            "grades": [asdict(grade) for grade in self.score.grades],
            "reasons": [asdict(reason) for reason in self.score.reasons],
            "risks": [asdict(risk) for risk in self.risks],
            "outline": self.outline.method,
            "confidence": self.outline.confidence,
            "warnings": [*self.warnings, *self.score.cautions],
            "acquisition": asdict(self.nodule.acquisition),
            "version": VERSION,
            "feature_version": FEATURE_VERSION,
            "settings": self.context.settings.model_dump(),
            "features": {k: None if math.isnan(v) else v for k, v in self.features.items()},
        }

    def __repr__(self) -> str:
        size = self.measurements
        return f"<Analysis: {size.type}, {size.long_axis_mm:.1f} mm, score {self.score.text}>"

    def _repr_html_(self) -> str:
        from spicula.reports.nodule import notebook_html

        return notebook_html(self)
