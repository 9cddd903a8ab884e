"""Rebuild the bundled model and docs/validation.md. Run again, the command resumes."""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import torch

import spicula
from benchmarks import peers
from spicula.io.cohort import read_cohort
from spicula.models.file import Model
from spicula.models.scoring import BUNDLED
from spicula.studies.auc import auc
from training.model import evaluation, variants
from training.model.data import Data
from training.model.encoder import Encoder
from training.model.ensemble import assemble
from training.model.kernel import usable
from training.model.members import Members
from training.model.page import write_page
from training.segmenter import HELD_OUT

NETWORKS = 2


def main(cohort: Path, work: Path, scans: Path | None) -> None:
    torch.set_num_threads(1)  # sums depend on how they are shared out
    everything, balls = Data.gather(cohort, HELD_OUT), Data.balls(HELD_OUT)
    unseen = (everything.table["fold"] == 0).to_numpy()
    train, test = everything[~unseen], everything[unseen]
    columns, encoder = usable(train.features), Encoder(HELD_OUT)

    def fitted(data: Data, networks: int = NETWORKS) -> Members:
        return Members(data + balls, columns, encoder, networks, work)

    inner = variants.out_of_fold(train, lambda a, b: fitted(train[a], 1).from_clicks(train[b]))
    held_out = fitted(train)
    measured = work / "without-fold-0.spicula"
    assemble(held_out, train, inner).save(measured)

    clicked = evaluation.from_clicks(test.table, measured, HELD_OUT, work)
    peer_table = work / "pictologics.csv"
    if not peer_table.exists():
        peers.run("pictologics", "peer_features", cohort.resolve(), peer_table.resolve())
    given = spicula.predict(test.table, model=measured)["score"].set_axis(clicked.index)
    whole = scans and evaluation.from_clicks(
        read_cohort(scans).table_for("."), measured, HELD_OUT, work
    )
    scored = clicked.dropna(subset="score")
    write_page(
        clicked,
        {
            "Spicula, from the readers' mask": given,
            **evaluation.peer_scores(pd.read_csv(peer_table), train.table, test.table),
            "Size alone": test.table["reader_diameter_mm"],
        },
        train.table,
        card=Model.load(measured).card,
        calcification=auc(scored["reader_calcification"] < 6, scored["predicted_calcification"]),
        balls=evaluation.ball_grades(measured),
        shared=evaluation.shared_nodules(whole, clicked) if scans else None,
        members=variants.learners(train, columns, inner),
        families=variants.families(train, columns),
        error=lambda found: np.sqrt(np.mean((found - train.targets[:, 0]) ** 2)),
    )

    predicted = np.concatenate([inner, held_out.from_clicks(test)])
    assemble(fitted(everything), train + test, predicted).save(BUNDLED)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m training.model", description=__doc__)
    parser.add_argument(
        "cohort", type=Path, help="cubes.csv, or a table from import-lidc with folds"
    )
    parser.add_argument("work", type=Path, help="a folder for checkpoints")
    parser.add_argument("--scans", type=Path, help="whole scans of some of fold 0's nodules")
    main(**vars(parser.parse_args()))
