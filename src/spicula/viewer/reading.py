"""The routes of a blinded reading. They give out a case's place, pixels and mark, and no more."""

from __future__ import annotations

import threading
from typing import Annotated

from fastapi import Body, FastAPI

from spicula.viewer.app import base_app, log, within
from spicula.viewer.encoding import Json, focus_json
from spicula.workflows.review.reading import SCORES, Reading


def reading_app(reading: Reading) -> FastAPI:
    count = len(reading.cases)
    app = base_app(reading.scan, count, _withheld)
    lock = threading.Lock()

    @app.get("/api/session")
    def session() -> Json:
        return {"mode": "reader", "title": reading.reader, "scores": reading.scores()}

    @app.get("/api/cases/{number}")
    def mark(number: int) -> Json:
        return focus_json(reading.nodule(within(number, count)))

    @app.post("/api/cases/{number}/score")
    def answer(
        number: int, score: Annotated[int, Body(embed=True, ge=SCORES[0], le=SCORES[-1])]
    ) -> Json:
        with lock:
            reading.answer(within(number, count), score)
        return {}

    return app


def _withheld(reason: str) -> str:
    """A reason names files, whose names may spell the label."""
    log.warning(reason)
    return (
        "A file of this case could not be read or written. The reason could unblind you, so it "
        "went to the terminal: tell the study's organiser. Press → for the next case."
    )
