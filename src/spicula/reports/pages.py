"""HTML from the templates that all reports share: one offline file, with every value escaped."""

from __future__ import annotations

import base64
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from spicula.core.version import VERSION


def render(template: str, **values: object) -> str:
    """Fill a file of `reports/templates`. A whole page extends `base.html`."""
    return _environment().get_template(template).render(version=VERSION, **values)


def data_uri(content: bytes, media_type: str) -> str:
    """An address that holds its own content, for the `src` of a picture."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


@cache
def _environment() -> Environment:
    return Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
