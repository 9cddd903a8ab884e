"""A review in progress. Each method that changes it has saved the change when it returns."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import count
from typing import Any

from spicula.core.errors import InputError
from spicula.core.geometry import Point, Volume, as_point
from spicula.core.scan import Scan
from spicula.io.masks import read_mask, write_mask
from spicula.models.file import Model
from spicula.models.risk import Facts, risks
from spicula.reports.analysis import Analysis
from spicula.segmentation.click import outline_at
from spicula.segmentation.outline import Outline
from spicula.workflows.analyze import analyze_outline
from spicula.workflows.jobs import outline_of
from spicula.workflows.review.brush import Stroke, erased, painted
from spicula.workflows.review.ranking import ranks_of
from spicula.workflows.review.record import Entry, Step, Store, Verdict
from spicula.workflows.review.rows import NODULE_CELLS, PATIENT_CELLS, Rows
from spicula.workflows.review.source import Source, file_name


class Review:
    """Cases are numbered by their place in `entries`, and scans by the first row that has them."""

    def __init__(self, source: Source, model: Model, jobs: int | None = None) -> None:
        self.source, self.model = source, model
        self.store = Store(source.folder, source.stem)
        self.rows = Rows(source, self.store.masks.name)
        self._row_numbers = {case.id: row for row, case in enumerate(source.cohort.cases)}
        first: dict[object, int] = {}
        self._scan_numbers = [
            first.setdefault((case.image, case.series), row)
            for row, case in enumerate(source.cohort.cases)
        ]
        self.entries = self._resumed()
        self.ranks = ranks_of(source.cohort, jobs)
        self.scan = lru_cache(2)(source.scan_of)
        if source.is_scan:
            self.scan(0)  # one bad case is shown in the page, but a bad scan is refused here
        self._outlines: dict[tuple[str, str | None], Outline | None] = {}
        self._analysed: Analysis | None = None
        if self.store.path.exists():
            self._commit({})

    def row_number(self, number: int) -> int:
        return self._row_numbers[self.entries[number].row]

    def scan_number(self, number: int) -> int:
        return self._scan_numbers[self.row_number(number)]

    def scan_of(self, number: int) -> Scan:
        return self.scan(self.scan_number(number))

    def outline(self, number: int) -> Outline | None:
        """None where no nodule has been named yet."""
        entry = self.entries[number]
        key = entry.id, entry.now.mask
        if key not in self._outlines:
            self._outlines[key] = self._read_outline(number)
        return self._outlines[key]

    def facts(self, number: int) -> Facts:
        """A cell of the cohort that is no valid fact counts as unknown."""
        cells = self.rows.of(self.entries[number])
        known: dict[str, Any] = {}
        for name in Facts.model_fields:
            with suppress(InputError):
                known |= Facts.parse({name: cells.get(self.rows.column(name))}).model_dump(
                    exclude_none=True
                )
        return Facts(**known)

    def analysis(self, number: int) -> Analysis:
        outline = self.required_outline(number)
        cells = self.rows.of(self.entries[number])
        found = self._analysed
        if found is None or found.outline is not outline or self.model.card.covariates:
            covariates = dict.fromkeys(self.rows.columns) | cells
            scan = self.scan_of(number)
            found = analyze_outline(scan, outline, model=self.model, covariates=covariates)
            self._analysed = found
        size = found.measurements
        return replace(found, risks=risks(self.facts(number), size.long_axis_mm, size.type))

    def required_outline(self, number: int) -> Outline:
        if not (outline := self.outline(number)):
            raise InputError("There is no outline yet. Click the nodule with Outline, or paint it.")
        return outline

    def click(self, number: int, point: Point) -> int:
        """Outline the nodule at a point of this case's scan. Gives the case that holds it.

        A nodule that already has an outline keeps it, and does not become a second row.
        """
        # As the table will have it, so that the same click there gives the same outline.
        click = as_point([round(value, 3) for value in point])
        outlined = self._outlined_beside(number)
        for other, mask in outlined.items():
            if mask.grid.contains(click) and mask.values[mask.grid.voxel_of(click)]:
                return other
        scan = self.scan_of(number)
        try:
            outline = outline_at(scan, click)
        except InputError as error:
            raise InputError(f"{error} You can also paint a nodule with Brush.") from None
        for other, mask in outlined.items():
            if mask.placed_on(outline.mask.grid).values[outline.mask.values].mean() > 0.5:
                return other
        return self._place(number, outline, click)

    def correct(
        self, number: int, edit: Callable[[Scan, Volume, Point], Volume], at: Point
    ) -> None:
        self._redraw(number, edit(self.scan_of(number), self.required_outline(number).mask, at))

    def paint(self, number: int, stroke: Stroke) -> int:
        """Gives the case that was painted on: a stroke away from all outlines starts a nodule."""
        grid = self.scan_of(number).grid
        marks = stroke.mask_on(grid)
        for other, mask in self._outlined_beside(number).items():
            if joined := painted(mask, marks, grid):
                self._redraw(other, joined)
                return other
        return self._place(number, Outline(marks, "corrected"), None)

    def erase(self, number: int, stroke: Stroke) -> None:
        marks = stroke.mask_on(self.scan_of(number).grid)
        self._redraw(number, erased(self.required_outline(number).mask, marks))

    def judge(self, number: int, verdict: Verdict) -> None:
        entry = self.entries[number]
        step = entry.now.model_copy(update={"verdict": verdict})
        if verdict == "accepted" and not step.mask:
            # A copy, so that what was accepted stays as it was seen.
            self._add_step(number, entry, step, self.required_outline(number))
        else:
            self._commit({number: _changed(entry, steps=(*entry.steps, step))})

    def undo(self, number: int) -> None:
        entry = self.entries[number]
        if not entry.steps:
            raise InputError("There is nothing to undo for this nodule.")
        self._commit({number: _changed(entry, steps=entry.steps[:-1])})

    def type_in(self, number: int, cells: Mapping[str, str]) -> None:
        """Set the label or clinical facts. Those of the patient go to each nodule of the scan."""
        cells = {name: cell.strip() for name, cell in cells.items()}
        Facts.parse({name: cell for name, cell in cells.items() if name != "label"})
        shared = {name: cell for name, cell in cells.items() if name in PATIENT_CELLS}
        typed = dict.fromkeys(self._sharing_scan(number), shared) | {number: cells}
        entries = self.entries
        self._commit({n: _changed(entries[n], cells=entries[n].cells | typed[n]) for n in typed})

    def _resumed(self) -> list[Entry]:
        entries = {
            row: Entry(id=row, row=row, location=self.rows.location(row))
            for row in self._row_numbers
        }
        for entry in self.store.record.entries:
            given = entries.get(entry.row)
            taken = entry.added and entry.id in entries
            if given and given.location == entry.location and not taken:
                entries[entry.id] = entry
            elif entry.now.mask or entry.cells:
                raise InputError(
                    f"{self.store.path} holds work on '{entry.id}', but that row of the "
                    "cohort has since changed or gone. Restore it, or view "
                    f"{self.store.table.name} instead, or review afresh in another --out folder."
                )
        return list(entries.values())

    def _read_outline(self, number: int) -> Outline | None:
        entry, scan = self.entries[number], self.scan_of(number)
        step, case = entry.now, self.source.cohort.cases[self.row_number(number)]
        if step.mask:
            mask, _ = read_mask(self.store.masks / step.mask, scan)
            return Outline(mask, step.method, step.confidence, step.warnings)
        if case.problem and not entry.added:
            raise InputError(case.problem)
        return outline_of(scan, case) if (case.mask or case.click) and not entry.added else None

    def _vacant(self, number: int) -> bool:
        """Whether a new outline belongs to this case, and with it the row's label."""
        entry = self.entries[number]
        if entry.now.verdict == "rejected":
            case = self.source.cohort.cases[self.row_number(number)]
            return entry.added or not (case.mask or case.click)
        try:
            return self.outline(number) is None
        except InputError:
            return True

    def _outlined_beside(self, number: int) -> dict[int, Volume]:
        """The masks of this case and then of its scan's others that were not rejected."""
        others = [
            n for n in self._sharing_scan(number) if self.entries[n].now.verdict != "rejected"
        ]
        return {n: self.required_outline(n).mask for n in (number, *others) if not self._vacant(n)}

    def _sharing_scan(self, number: int) -> list[int]:
        scan = self.scan_number(number)
        return [other for other in range(len(self.entries)) if self.scan_number(other) == scan]

    def _place(self, number: int, outline: Outline, click: Point | None) -> int:
        entry = self.entries[number]
        of_patient = {name: cell for name, cell in entry.cells.items() if name not in NODULE_CELLS}
        if not self._vacant(number):
            number = len(self.entries)
            entry = _changed(entry, id=self._new_id(entry.row), steps=(), cells=of_patient)
        elif entry.now.verdict == "rejected":
            entry = _changed(entry, cells=of_patient)
        self._add_step(number, entry, Step(click=click, redrawn=True), outline)
        return number

    def _new_id(self, row: str) -> str:
        taken = {entry.id.casefold() for entry in self.entries}
        prefix = "" if self.source.is_scan else f"{row}-"
        ids = (f"{prefix}nodule-{n}" for n in count(2))
        return next(one for one in ids if one.casefold() not in taken)

    def _redraw(self, number: int, mask: Volume) -> None:
        entry = self.entries[number]
        step = Step(click=entry.now.click, redrawn=True)
        self._add_step(number, entry, step, Outline(mask, "corrected"))

    def _add_step(self, number: int, entry: Entry, step: Step, outline: Outline) -> None:
        """Each mask gets a new file, so undo and any table that points at an older one hold."""
        names = (f"{file_name(entry.id)}.{n}.nii.gz" for n in count(1))
        name = next(name for name in names if not (self.store.masks / name).exists())
        scan = self.scan(self._scan_numbers[self._row_numbers[entry.row]])
        write_mask(outline.mask, scan, self.store.masks / name)
        made = {field: getattr(outline, field) for field in ("method", "confidence", "warnings")}
        step = step.model_copy(update={"mask": name, **made})
        self._commit({number: _changed(entry, steps=(*entry.steps, step))})
        self._outlines[entry.id, name] = outline

    def _commit(self, changes: Mapping[int, Entry]) -> None:
        """Nothing changes in memory unless it was saved."""
        entries = list((dict(enumerate(self.entries)) | dict(changes)).values())
        in_order = sorted(entries, key=lambda entry: self._row_numbers[entry.row])
        self.store.save(entries, self.rows.table(in_order))
        self.entries = entries


def _changed(entry: Entry, **fields: Any) -> Entry:
    return entry.model_copy(update=fields)
