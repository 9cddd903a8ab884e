"""The cohort's rows as a review changes them."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import fields
from typing import Any

import pandas as pd

from spicula.features.catalogue import FAMILIES
from spicula.features.measurements import Measurements
from spicula.models.risk import Facts
from spicula.workflows.review.record import Entry
from spicula.workflows.review.source import Source

# What may be typed in. A further nodule of a scan shares the patient's facts, never the label.
NODULE_CELLS = ("label", "lobe", "spiculation")
PATIENT_CELLS = tuple(name for name in Facts.model_fields if name not in NODULE_CELLS)
_SHARED = ("image", "series", "patient", "split", *PATIENT_CELLS)
LOCATION = ("image", "series", "mask", "segment", "x", "y", "z")
# What `segment`, `extract` and `predict` say of an outline, and is untrue of a corrected one.
_OF_THE_OUTLINE = {
    *(field.name for field in fields(Measurements) if field.name != "type"),
    *("nodule_type", "confidence", "dice", "over_segmentation", "under_segmentation"),
    *("score", "warnings", "error"),
}

Row = dict[str, Any]


class Rows:
    """Cells by column, with paths as the reviewed table needs them. An empty cell is left out."""

    def __init__(self, source: Source, mask_folder: str) -> None:
        table = source.cohort.table_for(source.folder)
        # `study` would take features of the old outlines for those of the new.
        self.columns = [c for c in table if not ("." in c and c.partition(".")[0] in FAMILIES)]
        self._given: dict[str, Row] = {
            row["id"]: {str(column): cell for column, cell in row.items() if pd.notna(cell)}
            for row in table[self.columns].astype(object).to_dict("records")
        }
        self._spelling = {Facts.name_of(column): column for column in self.columns}
        self._mask_folder = mask_folder

    def column(self, name: str) -> str:
        """The cohort may have `Family history` for `family_history`."""
        return self._spelling.get(name, name)

    def location(self, row: str) -> str:
        cells = self._given[row]
        return json.dumps({name: text_of(cells[name]) for name in LOCATION if name in cells})

    def of(self, entry: Entry) -> Row:
        cells, step = self._given[entry.row], entry.now
        if entry.added:
            cells = {name: cells[name] for name in map(self.column, _SHARED) if name in cells}
        if step.redrawn:
            cells = {
                name: cell
                for name, cell in cells.items()
                if name not in _OF_THE_OUTLINE and not name.startswith("predicted_")
            }
        changes: Row = {"id": entry.id}
        # A reviewed table may be reviewed further, and keeps what it says of untouched rows.
        if entry.steps or "review" not in cells:
            changes["review"] = status_of(entry)
        if step.mask:
            changes |= {"mask": f"{self._mask_folder}/{step.mask}", "segment": ""}
        if step.click:
            changes |= dict(zip("xyz", step.click, strict=True))
        if step.confidence is not None:
            changes["confidence"] = round(step.confidence, 4)
        changes |= {self.column(name): cell for name, cell in entry.cells.items()}
        return {name: cell for name, cell in (cells | changes).items() if cell != ""}

    def table(self, entries: Iterable[Entry]) -> pd.DataFrame:
        """Every row that has a nodule and was not rejected."""
        rows = [self.of(entry) for entry in entries if entry.now.verdict != "rejected"]
        kept = [row for row in rows if row.keys() & {"mask", "x", "y", "z"}]
        columns = dict.fromkeys([*self.columns, "mask", *(c for row in kept for c in row)])
        columns.pop("review", None)
        return pd.DataFrame(kept, columns=[*columns, "review"], dtype=object)


def status_of(entry: Entry) -> str:
    """The `review` column."""
    step = entry.now
    if step.verdict != "rejected" and step.method == "corrected":
        return "corrected"
    return step.verdict or "unreviewed"


def text_of(cell: object) -> str:
    """A column of whole numbers turns to floats as soon as one cell is empty."""
    return f"{cell:.12g}" if isinstance(cell, float) else str(cell)
