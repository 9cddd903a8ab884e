"""A model file, used as a user would use it, on patients that no stage of it has seen."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import spicula
from spicula.core.phantoms import lung_crop
from spicula.models.file import Model
from spicula.segmentation.outline import Outline
from spicula.workflows.analyze import analyze_outline


def from_clicks(table: pd.DataFrame, model: Path, segmenter: Path, work: Path) -> pd.DataFrame:
    """`predict` on the masks that `segment` gives; a refused click has no score."""
    outlined = spicula.segment(table, segmenter=segmenter, out=work / "masks")
    scores = spicula.predict(outlined.drop(columns=list("xyz")), model=model)
    return scores.set_axis(table.index)


def peer_scores(
    features: pd.DataFrame, train: pd.DataFrame, test: pd.DataFrame
) -> dict[str, np.ndarray]:
    """The peer's features of the readers' own outlines, in its two best classifiers."""
    train = train[train["label"].notna()]
    values = features.set_index("id").replace([np.inf, -np.inf], np.nan)
    classifiers = {
        "extra trees": ExtraTreesClassifier(500, random_state=0),
        "logistic regression": LogisticRegression(C=0.03, max_iter=2000),
    }
    return {
        f"Pictologics, {name}": make_pipeline(
            SimpleImputer(strategy="median"), StandardScaler(), classifier
        )
        .fit(values.loc[train["id"]], train["label"] == "malignant")
        .predict_proba(values.loc[test["id"]])[:, 1]
        for name, classifier in classifiers.items()
    }


def shared_nodules(scans: pd.DataFrame, cubes: pd.DataFrame) -> pd.DataFrame:
    """Each scan's nodule beside the cube of the same patient that has its size and ratings."""
    pairs = scans.merge(cubes, on="patient", suffixes=("", "_cube"))
    sizes = (pairs["reader_diameter_mm"] - pairs["reader_diameter_mm_cube"]).abs()
    sorted_ratings = [
        pairs[c].map(lambda r: sorted(str(r).split())) for c in ("ratings", "ratings_cube")
    ]
    return pairs[(sizes < 0.5) & (sorted_ratings[0] == sorted_ratings[1])]


def ball_grades(model: Path) -> pd.DataFrame:
    """Predicted spiculation of smooth and of spiculated phantom balls."""
    rows = []
    for spicules in (0, 20):
        for size in (6, 12, 20, 28):
            phantom = lung_crop(size, spicules=spicules, size_mm=60)
            outline = Outline(phantom.masks[0], "given")
            grade = analyze_outline(
                phantom.scan, outline, model=Model.load(model), families=()
            ).score.grades[0]
            rows.append(
                {"smooth": not spicules, "size": size, "value": grade.value, "word": grade.word}
            )
    return pd.DataFrame(rows)
