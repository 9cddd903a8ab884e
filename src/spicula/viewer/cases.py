"""A review's cases as the page lists and shows them."""

from __future__ import annotations

from spicula.core.errors import InputError
from spicula.segmentation.learned.doubts import CHECK_BELOW
from spicula.viewer.encoding import Json, focus_json, mask_json
from spicula.workflows.review.rows import LOCATION, status_of, text_of
from spicula.workflows.review.session import Review

_YES_NO = ["no", "yes"]
CHOICES = {"sex": ["female", "male"], "lobe": ["upper", "middle", "lower"]} | dict.fromkeys(
    ("smoked", "family_history", "emphysema", "extrathoracic_cancer", "spiculation"), _YES_NO
)


def session_json(review: Review) -> Json:
    source, entries = review.source, review.entries

    def order(number: int) -> tuple[float, int]:
        row = review.row_number(number)
        return review.ranks[row].order, row

    labels = {review.rows.of(entry).get("label") for entry in entries} - {None}
    return {
        "mode": "scan" if source.is_scan else "cohort",
        "title": "Nodules" if source.is_scan else source.stem,
        "table": str(review.store.table),
        "cases": [
            summary_json(review, number) for number in sorted(range(len(entries)), key=order)
        ],
        "choices": CHOICES,
        "labels": sorted(map(text_of, labels)) or ["benign", "malignant"],
    }


def summary_json(review: Review, number: int) -> Json:
    """What is known without opening the scan."""
    entry, row = review.entries[number], review.row_number(number)
    step, rank, case = entry.now, review.ranks[row], review.source.cohort.cases[row]
    as_given = not (step.redrawn or entry.added)
    confidence = rank.confidence if as_given else step.confidence
    return {
        "number": number,
        "id": entry.id,
        "scan": review.scan_number(number),
        "review": status_of(entry),
        "done": step.verdict is not None,
        "outlined": bool(step.mask or (as_given and (case.mask or case.click))),
        "withdrawn": entry.added and not entry.steps,
        "confidence": confidence,
        "doubtful": confidence is not None and confidence < CHECK_BELOW,
        "problem": rank.problem if as_given else None,
    }


def case_json(review: Review, number: int) -> Json:
    """A case that cannot be read has its reason as `problem`."""
    entry = review.entries[number]
    click = None if entry.added else review.source.cohort.cases[review.row_number(number)].click
    outline = problem = None
    try:
        outline = review.outline(number)
    except InputError as error:
        problem = str(error)
    nodule = outline.mask if outline else click
    cells = review.rows.of(entry)
    facts = review.facts(number).model_dump(exclude_none=True)
    fields = {n: _YES_NO[v] if isinstance(v, bool) else text_of(v) for n, v in facts.items()}
    shown_elsewhere = {
        "id",
        "label",
        "review",
        *LOCATION[1:],
        *(review.rows.column(name) for name in facts),
    }
    return summary_json(review, number) | {
        "problem": problem,
        "mask": outline and mask_json(outline.mask),
        "focus": nodule and focus_json(nodule),
        "undoable": bool(entry.steps),
        "fields": fields | {"label": text_of(cells.get("label", ""))},
        "covariates": [(c, text_of(cell)) for c, cell in cells.items() if c not in shown_elsewhere],
    }
