"""The routes of a review: one call of `Review` each."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated, Literal

from fastapi import Body, Depends, FastAPI, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field, FiniteFloat

from spicula.io.masks import write_mask
from spicula.reports.nodule import findings_html, report_html
from spicula.segmentation.edits import add_part, remove_part
from spicula.viewer.app import base_app, within
from spicula.viewer.cases import case_json, session_json
from spicula.viewer.encoding import Json, pictures_json
from spicula.workflows.review.brush import Stroke
from spicula.workflows.review.record import Verdict
from spicula.workflows.review.session import Review
from spicula.workflows.review.source import file_name

Point = tuple[FiniteFloat, FiniteFloat, FiniteFloat]


class Click(BaseModel):
    tool: Literal["outline", "add", "remove"]
    point: Point


class Brushing(BaseModel):
    points: list[Point] = Field(min_length=1, max_length=20_000)
    normal: Literal[0, 1, 2]
    radius_mm: float = Field(gt=0, le=20)
    erase: bool


def review_app(review: Review) -> FastAPI:
    app = base_app(review.scan, len(review.source.cohort.cases), str)
    lock = asyncio.Lock()

    async def in_turn(number: int) -> AsyncIterator[int]:
        """Slices flow meanwhile, but cases are worked on one request at a time."""
        async with lock:
            yield within(number, len(review.entries))

    Number = Annotated[int, Depends(in_turn)]

    @app.get("/api/session")
    def session() -> Json:
        return session_json(review)

    @app.get("/api/cases/{number}")
    def case(at: Number) -> Json:
        return case_json(review, at)

    @app.post("/api/cases/{number}/click")
    def click(at: Number, click: Click) -> Json:
        if click.tool == "outline":
            at = review.click(at, click.point)
        else:
            review.correct(at, add_part if click.tool == "add" else remove_part, click.point)
        return case_json(review, at)

    @app.post("/api/cases/{number}/stroke")
    def brush(at: Number, brushing: Brushing) -> Json:
        stroke = Stroke(brushing.points, brushing.normal, brushing.radius_mm)
        if brushing.erase:
            review.erase(at, stroke)
        else:
            at = review.paint(at, stroke)
        return case_json(review, at)

    @app.post("/api/cases/{number}/verdict")
    def judge(at: Number, verdict: Annotated[Verdict, Body(embed=True)]) -> Json:
        review.judge(at, verdict)
        return case_json(review, at)

    @app.post("/api/cases/{number}/undo")
    def undo(at: Number) -> Json:
        review.undo(at)
        return case_json(review, at)

    @app.post("/api/cases/{number}/cells")
    def type_in(at: Number, cells: dict[str, str]) -> Json:
        review.type_in(at, cells)
        return case_json(review, at)

    @app.get("/api/cases/{number}/findings")
    def findings(at: Number) -> Json:
        return {"html": findings_html(review.analysis(at))}

    @app.get("/api/cases/{number}/pictures")
    def pictures(at: Number) -> Response:
        return JSONResponse(pictures_json(review.analysis(at).context))

    @app.get("/api/cases/{number}/report")
    def report(at: Number) -> Response:
        return _download(report_html(review.analysis(at)).encode(), review.entries[at].id, "html")

    @app.get("/api/cases/{number}/mask")
    def mask(at: Number) -> Response:
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "mask.nii.gz")
            write_mask(review.required_outline(at).mask, review.scan_of(at), path)
            return _download(path.read_bytes(), review.entries[at].id, "nii.gz")

    return app


def _download(content: bytes, name: str, ending: str) -> Response:
    disposition = {"Content-Disposition": f'attachment; filename="{file_name(name)}.{ending}"'}
    return Response(content, headers=disposition, media_type="application/octet-stream")
