"""The folder that a study writes."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from spicula.core.files import staged
from spicula.core.version import VERSION
from spicula.io.tables import write_table
from spicula.reports.pages import data_uri, render
from spicula.reports.study.checklist import clear_items
from spicula.reports.study.methods import methods
from spicula.reports.study.sections import sections
from spicula.studies.results import Study
from spicula.studies.wording import describe_validation

MAIN_FILES = ("report.html", "predictions.csv", "model.spicula", "results.json")
_OTHER_FILES = re.compile(
    r"model-\d+\.spicula|(roc|calibration|decision-curve|features|feature-count|feature-bars"
    r"|score-by-size|comparisons|heat-map|consensus|scatter)(-\d+)?\.svg"
)


def write_study(study: Study, folder: Path) -> None:
    """The second recipe's model is `model-2.spicula`, its figures end in `-2`, and so on."""
    parts = sections(study)
    rows = [block for part in parts for block in part.blocks if isinstance(block, list)]
    page = render(
        "study.html",
        study=study,
        first=study.models.iloc[0],
        size=next(study.models.query("kind == 'size'").itertuples(), None),
        validation=describe_validation(study.data, study.recipes[0].recipe.validation),
        notices=study.notices,
        sections=parts,
        data_uri=data_uri,
    )
    with staged(folder) as scratch:
        (scratch / "figures").mkdir()
        for picture in (picture for row in rows for picture in row):
            (scratch / "figures" / f"{picture.name}.svg").write_bytes(picture.svg)
        for n, result in enumerate(study.recipes, 1):
            result.model.save(scratch / ("model.spicula" if n == 1 else f"model-{n}.spicula"))
        write_table(study.predictions, scratch / "predictions.csv")
        (scratch / "results.json").write_text(json.dumps(as_json(study), indent=1) + "\n")
        (scratch / "report.html").write_text(page, "utf-8")
        # An earlier study's further models and figures would pass for this one's.
        if (folder / "results.json").exists():
            for earlier in [*folder.glob("*.spicula"), *folder.glob("figures/*")]:
                if _OTHER_FILES.fullmatch(earlier.name):
                    earlier.unlink()


def as_json(study: Study) -> dict[str, Any]:
    data, models = study.data, _records(study.models)
    return {
        "version": VERSION,
        "seed": study.seed,
        **{key: models[0][key] for key in ("auc", "auc_low", "auc_high")},
        "positive_class": data.positive,
        "validation": describe_validation(data, study.recipes[0].recipe.validation),
        "nodules": len(data.y),
        "patients": len(set(data.patients)),
        "unlabelled": data.unlabelled,
        "failed": _records(study.rows.dropna()),
        "notices": list(study.notices),
        "models": models,
        **_tables(study.tables),
        "recipes": [
            {
                "recipe": result.recipe.model_dump(mode="json"),
                "settings": result.settings.model_dump(),
                "threshold": result.model.card.threshold,
                **_tables(result.tables),
            }
            for result in study.recipes
        ],
        "methods": methods(study),
        "clear": _records(clear_items(study)),
    }


def _tables(tables: Mapping[str, pd.DataFrame]) -> dict[str, Any]:
    return {name: _records(table) for name, table in tables.items()}


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """With null for NaN, which JSON lacks."""
    return json.loads(table.to_json(orient="records", double_precision=12))
