"""What a review and a reading both serve: the page, and scans slice by slice."""

from __future__ import annotations

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from spicula.core.errors import InputError
from spicula.core.scan import Scan
from spicula.reports.pages import render
from spicula.viewer.encoding import grid_json

_STATIC = Path(__file__).with_name("static")
_MOST_VOXELS_AT_ONCE = 2**24
_HU_RANGE = np.iinfo(np.int16)
log = logging.getLogger("spicula.viewer")


def base_app(scan_at: Callable[[int], Scan], count: int, told: Callable[[str], str]) -> FastAPI:
    """There are `count` scans. `told` turns a refusal's reason into what the browser may learn."""
    app = FastAPI(openapi_url=None)

    @app.exception_handler(InputError)
    @app.exception_handler(OSError)
    def refuse(_: Request, error: Exception) -> Response:
        return JSONResponse({"detail": told(str(error))}, 422)

    @app.exception_handler(RequestValidationError)
    def misunderstand(_: Request, __: Exception) -> Response:
        return JSONResponse({"detail": "The viewer does not understand that request."}, 400)

    @app.exception_handler(Exception)
    def fail(_: Request, error: Exception) -> Response:
        reason = f"Spicula failed on this case; please report it: {error!r}"
        return JSONResponse({"detail": told(reason)}, 500)

    @app.get("/")
    def page() -> Response:
        return FileResponse(_STATIC / "index.html")

    @app.get("/static/findings.css")
    def findings_style() -> Response:
        return Response(render("nodule/style.css"), media_type="text/css")

    @app.get("/api/scans/{number}")
    def describe(number: int) -> dict[str, Any]:
        scan = scan_at(within(number, count))
        missing = ", some missing and filled in" if scan.gaps else ""
        facts = f"{scan.grid.shape[0]} slices of {scan.thickness_mm:.3g} mm{missing}"
        return {"grid": grid_json(scan.grid), "facts": facts}

    @app.get("/api/scans/{number}/slices")
    def slices(number: int, start: Annotated[int, Query(ge=0)], stop: int) -> Response:
        """HU as little-endian 16-bit integers, `[z, y, x]`."""
        scan = scan_at(within(number, count))
        depth, height, width = scan.grid.shape
        if not start < stop <= min(depth, start + 1 + _MOST_VOXELS_AT_ONCE // (height * width)):
            raise HTTPException(400, "The scan has no such slices, or they are too many at once.")
        hu = scan.read(np.s_[start:stop, :, :])
        if hu.dtype != np.int16:
            hu = np.rint(hu, dtype=np.float32).clip(_HU_RANGE.min, _HU_RANGE.max)
        return Response(hu.astype("<i2").tobytes(), media_type="application/octet-stream")

    app.mount("/static", StaticFiles(directory=_STATIC))
    return app


def within(number: int, count: int) -> int:
    if not 0 <= number < count:
        raise HTTPException(404, "There is no such case.")
    return number
