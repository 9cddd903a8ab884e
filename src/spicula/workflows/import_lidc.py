"""From a LIDC-IDRI download to a cohort table with masks, ratings and diagnoses."""

from __future__ import annotations

import zlib
from collections import Counter
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage

from spicula.core.errors import InputError
from spicula.core.files import staged
from spicula.core.geometry import Array, Volume
from spicula.core.scan import Scan
from spicula.io.lidc.annotations import (
    TRAITS,
    Annotation,
    equivalent_diameter_mm,
    grouped,
    read_annotations,
)
from spicula.io.lidc.diagnoses import Diagnoses, read_diagnoses
from spicula.io.lidc.download import AnnotatedSeries, find_download
from spicula.io.masks import write_bit_masks, write_mask
from spicula.io.paths import existing, relative_path
from spicula.io.scans import read_scan
from spicula.io.tables import write_table
from spicula.segmentation.overlap import overlap
from spicula.workflows.progress import progress_bar

_FOLDS = 4
_UNDECIDED_RATING = 3


def import_lidc(
    download: str | Path,
    *,
    out: str | Path,
    masks: str = "consensus",
    label: str = "ratings",
    min_readers: int = 1,
    diagnoses: str | Path | None = None,
) -> pd.DataFrame:
    """Write `out/cohort.csv` and a mask for each nodule that `min_readers` or more outlined.

    `masks` is "consensus" or "union"; `label` follows the "ratings" or the "diagnosis". The table
    that is returned has absolute paths. Its `attrs` hold `failures`, a message for each scan or
    nodule that could not be imported, and `series_without_xml`, a count.
    """
    if masks not in ("consensus", "union") or label not in ("ratings", "diagnosis"):
        raise InputError("masks is 'consensus' or 'union', and label 'ratings' or 'diagnosis'.")
    root, out = existing(download).resolve(), Path(out).resolve()
    found = find_download(root)
    table_path = Path(diagnoses) if diagnoses else found.diagnoses
    if label == "diagnosis" and not table_path:
        raise InputError(f"{root} holds no diagnosis table. Give its path with --diagnoses.")
    diagnosed = read_diagnoses(table_path) if table_path else {}
    scans_of = Counter(series.patient for series in found.series)
    rows: list[dict[str, Any]] = []
    failures: list[str] = []
    numbers: Counter[str] = Counter()
    with staged(out) as scratch, progress_bar("Importing", len(found.series)) as advance:
        for series in found.series:
            advance()
            if not series.xml:
                continue
            try:
                scan = read_scan(series.folder, series=series.uid)
                nodules = grouped(read_annotations(series.xml, scan))
            except InputError as error:
                failures.append(f"{series.patient}: {error}")
                continue
            known = diagnosed.get(series.patient, Diagnoses())
            # With two scans of a patient, the table does not say which it speaks of.
            diagnosis, method = known.of_each(len(nodules) if scans_of[series.patient] == 1 else 0)
            for readings in nodules:
                numbers[series.patient] += 1
                name = f"{series.patient.replace('LIDC-IDRI', 'lidc')}-{numbers[series.patient]}"
                if len(readings) < min_readers:
                    continue
                try:
                    row = _row(name, series, scan, readings, masks == "union", scratch)
                except InputError as error:
                    failures.append(f"{name}: {error}")
                    continue
                if label == "diagnosis":
                    row["label"] = diagnosis and (
                        "benign" if diagnosis == "benign" else "malignant"
                    )
                if diagnosed:
                    row |= {"diagnosis": diagnosis, "diagnosis_method": method}
                    row["patient_diagnosis"] = known.patient
                rows.append(row)
        if not rows:
            why = failures[0] if failures else "Lower --min-readers, or download more scans."
            raise InputError(f"{root} holds no nodule to import. {why}")
        table = pd.DataFrame(rows)
        images = [relative_path(Path(image), out) for image in table["image"]]
        write_table(table.assign(image=images), scratch / "cohort.csv")
    for column in ("mask", "readers"):
        table[column] = [(out / name).as_posix() for name in table[column]]
    table.attrs = {"failures": failures, "series_without_xml": sum(not s.xml for s in found.series)}
    return table


def _row(
    name: str,
    series: AnnotatedSeries,
    scan: Scan,
    readings: list[Annotation],
    union: bool,
    folder: Path,
) -> dict[str, Any]:
    """Write one nodule's masks under `folder`, and describe it."""
    reach = np.concatenate([one.mask.grid.corners() for one in readings])
    scan.refuse_gaps_near(reach)
    grid = scan.grid.cropped(scan.grid.box_around(reach))
    outlines = [one.mask.placed_on(grid) for one in readings]
    mask = Volume(np.any([one.values for one in outlines], axis=0), grid)
    if not union:
        mask = _consensus(outlines)
    if not mask.values.any():
        raise InputError("Its readers agree on no voxel. Import it with --masks union.")
    files = {"mask": f"masks/{name}.nii.gz", "readers": f"readers/{name}.nii.gz"}
    write_mask(mask, scan, folder / files["mask"])
    write_bit_masks(outlines, scan, folder / files["readers"])
    ratings = [one.ratings["malignancy"] for one in readings]
    leaning = np.sign(np.median(ratings) - _UNDECIDED_RATING)
    return {
        "id": name,
        "patient": series.patient,
        "image": series.folder.as_posix(),
        **({} if series.alone else {"series": series.uid}),
        "mask": files["mask"],
        **dict(zip("xyz", _click(mask, name).round(2), strict=True)),
        "label": {1: "malignant", -1: "benign"}.get(leaning),
        "ratings": " ".join(map(str, ratings)),
        "reader_diameter_mm": round(equivalent_diameter_mm(mask), 2),
        **{f"reader_{t}": np.median([one.ratings[t] for one in readings]) for t in TRAITS},
        "slice_thickness": scan.thickness_mm,
        "pixel_spacing": round(scan.grid.spacing_zyx[2], 4),
        "contrast": "yes" if series.contrast else "no",
        "readers": files["readers"],
        **_agreement(outlines),
        # By the patient alone, so that a fold is the same in any part of the collection.
        "fold": zlib.crc32(series.patient.encode()) % _FOLDS,
    }


def _consensus(outlines: list[Volume]) -> Volume:
    return Volume(np.mean([one.values for one in outlines], axis=0) >= 0.5, outlines[0].grid)


def _agreement(outlines: list[Volume]) -> dict[str, float]:
    """Mean Dice of each reader with the consensus of the others, and with each other reader."""
    if len(outlines) < 2:
        return {"reader_dice": np.nan, "reader_pair_dice": np.nan}
    rest = [overlap(one, _consensus([o for o in outlines if o is not one])) for one in outlines]
    pairs = [overlap(*pair) for pair in combinations(outlines, 2)]
    return {
        "reader_dice": round(float(np.mean([one.dice for one in rest])), 4),
        "reader_pair_dice": round(float(np.mean([one.dice for one in pairs])), 4),
    }


def _click(mask: Volume, name: str) -> Array:
    """As a person might click: any voxel at least half as deep as the deepest, always the same."""
    depth = ndimage.distance_transform_edt(np.pad(mask.values, 1), mask.grid.spacing_zyx)
    inner = np.argwhere(depth >= depth.max() / 2) - 1
    return mask.grid.point_at(np.random.default_rng(zlib.crc32(name.encode())).choice(inner))
