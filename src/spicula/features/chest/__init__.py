"""Measures that need the whole chest: location, emphysema and the opposite lung."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from spicula.features import vessels
from spicula.features.chest import location
from spicula.features.chest.opposite import opposite_vessels
from spicula.features.chest.survey import survey_of
from spicula.features.context import Context
from spicula.features.declaration import Feature
from spicula.features.settings import Settings
from spicula.features.vessels.statistics import summarised

METHOD = (
    "Both lungs are found once per scan, in voxels taken about every 2.5 mm. Location is that of "
    "the nodule's centroid within its own lung. The hilum is taken as the lung's medial surface "
    "level with the lung's centroid. For the control, the mask is mirrored across the plane midway "
    "between the lungs' outer walls, and `vessels` is grown from the vessel (10 mm or longer) "
    "nearest its centre. Every value is empty unless the scan holds two whole lungs. Only DICOM "
    "says how the patient lay: other files count as supine, with a warning."
)
DEPARTURES = [
    "The vessel paper defines its regions in a supplement that was not available. The thirds and "
    "halves here are ours, and each comes with the continuous value behind it.",
    "The paper's upper, central and lower parts of the axial plane are given as `posterior`.",
    "The mirrored region is not checked for disease of its own.",
]


def declare(settings: Settings) -> list[Feature]:
    return [
        *location.FEATURES,
        Feature("emphysema_share", "", "Share of both lungs below −950 HU"),
        *(
            replace(
                feature,
                name=f"opposite_{feature.name}",
                meaning=f"`vessels.{feature.name}` of the mirrored region in the opposite lung",
                empty_is_finding=False,
            )
            for feature in vessels.declare(settings)
        ),
    ]


def compute(context: Context) -> dict[str, float]:
    scan, mask = context.scan, context.nodule.mask
    if scan is None or (survey := survey_of(scan)) is None:
        context.warn("The image does not hold two whole lungs, so the chest features are empty.")
        return {}
    if scan.position is None:
        context.warn("The file does not say how the patient lay: gravity_dependent assumes supine.")
    centre = mask.grid.point_at(np.argwhere(mask.values).mean(axis=0))
    left = location.is_left(survey, centre)
    if left is None:
        context.warn("The mask lies in neither lung, so the chest features are empty.")
        return {}
    own_lung = survey.left if left else survey.right
    control = summarised(opposite_vessels(context, scan, survey.midline_mm, own_lung))
    if not control:
        context.warn("No lung lies opposite the nodule, so the opposite-lung features are empty.")
    return {
        **location.located(survey, centre, left=left, position=scan.position or "supine"),
        "emphysema_share": survey.emphysema_share,
        **{f"opposite_{name}": value for name, value in control.items()},
    }
