"""What a model is set beside: size alone, the clinical formulas and human readers."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from spicula.core.errors import InputError
from spicula.core.geometry import Array
from spicula.models.risk import Facts, risks
from spicula.studies.auc import auc
from spicula.studies.calibration import Platt
from spicula.studies.cells import words
from spicula.studies.dataset import Dataset
from spicula.studies.decisions import operating_point, youden_threshold
from spicula.studies.labels import KNOWN_PAIRS
from spicula.studies.sections.performance import beside_model
from spicula.studies.splits import Split
from spicula.studies.validation import Predictions
from spicula.studies.wording import listed

# On the papers' scale of 1 to 5, 3 is "not sure".
READER_CALLS_ABOVE = 3
_TYPES = ("solid", "part solid", "ground glass")


def size_alone(data: Dataset, splits: Sequence[Split]) -> Predictions | None:
    """Ranked by diameter; its probability and threshold are fitted in each training part."""
    if data.diameter_mm is None:
        return None
    margin = np.log(data.diameter_mm)
    if auc(data.y[data.training], margin[data.training]) < 0.5:
        margin = -margin
    scores = np.zeros((splits[-1].repeat + 1, len(margin)))
    called = np.zeros(scores.shape, bool)
    for split in splits:
        y, known = data.y[split.train], margin[split.train]
        scores[split.repeat, split.test] = Platt.fit(y, known)(margin[split.test])
        called[split.repeat, split.test] = margin[split.test] >= youden_threshold(y, known)
    tested = data.tested
    return Predictions("size", scores[:, tested], called[:, tested], margin[None, tested])


def clinical_risks(data: Dataset) -> tuple[dict[str, Array], list[str]]:
    """Brock and Mayo for the tested rows, NaN where a fact is missing; and notices of why."""
    table = data.table[data.tested]
    facts = table[[name for name in table if Facts.name_of(name)]].rename(columns=Facts.name_of)
    # Age and sex alone are ordinary covariates: both formulas need lobe and spiculation.
    if not {"lobe", "spiculation"} & set(facts.columns):
        return {}, []
    if not {"long_axis_mm", "nodule_type"} <= set(table.columns):
        return {}, ["Brock and Mayo are left out: they need long_axis_mm and nodule_type columns."]
    found: dict[str, Array] = {}
    faults: dict[str, list[str]] = defaultdict(list)
    long_axes_mm = pd.to_numeric(table["long_axis_mm"], errors="coerce").to_numpy(float)
    types = [re.sub(r"[-_]", " ", word) for word in words(table["nodule_type"])]
    for row, cells in enumerate(facts.to_dict("records")):
        try:
            if types[row] not in _TYPES:
                raise InputError(f"nodule_type is '{types[row]}'. Give {listed(_TYPES, 'or')}.")
            known = risks(Facts.parse(cells), long_axes_mm[row], types[row])
        except InputError as error:
            faults["Brock or Mayo"].append(f"Row {table['id'].iloc[row]}: {error}")
            continue
        for risk in known:
            if risk.probability is None:
                faults[risk.name].append(f"Row {table['id'].iloc[row]}: {risk.note.rstrip('.')}.")
            else:
                found.setdefault(risk.name, np.full(len(table), np.nan))[row] = risk.probability
    told = [
        f"There is no {name} for {len(rows)} of the {len(table)} tested rows. {rows[0]}"
        for name, rows in faults.items()
    ]
    return {name: 1 - p if _reversed(data) else p for name, p in found.items()}, told


def reader_scores(data: Dataset, scores: pd.DataFrame) -> dict[str, Array]:
    """From `id`, `reader` and `score`: each reader's for the tested rows, NaN where not read."""
    ids = data.table["id"][data.tested]
    if _reversed(data):
        scores = scores.assign(score=2 * READER_CALLS_ABOVE - scores["score"])
    return {
        str(reader): own.set_index("id")["score"].reindex(ids).to_numpy(float)
        for reader, own in scores.groupby("reader")
    }


def comparators_table(
    data: Dataset, formulas: Mapping[str, Array], readers: Mapping[str, Array], model: Predictions
) -> pd.DataFrame:
    y, patients = data.y[data.tested], data.patients[data.tested]
    rows = [
        {"name": name, "kind": "formula", **beside_model(data, scores[None], model)}
        for name, scores in formulas.items()
    ]
    for name, scores in readers.items():
        read = ~np.isnan(scores)
        called = scores[read] > READER_CALLS_ABOVE
        rows.append(
            {"name": f"reader {name}", "kind": "reader", **beside_model(data, scores[None], model)}
            | operating_point(y[read], called, patients[read])
            | {"decision_auc": auc(y[read], called, data.tested_sites[read])}
            | {"model_decision_auc": auc(y[read], model.called[:, read], data.tested_sites[read])}
        )
    return pd.DataFrame(rows)


def _reversed(data: Dataset) -> bool:
    """Formulas and readers score cancer, which a study may have made its negative class."""
    return (data.positive, data.negative) in KNOWN_PAIRS[1:]
