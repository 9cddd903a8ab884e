"""What a section of the report is made of, and how results are set as text."""

from __future__ import annotations

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure

from spicula.studies.cells import three_digits

NEGATIVE, POSITIVE, GREY = "#2b7bba", "#d1541f", "#5a6672"
TEST = {"test": "Test", "p": "p", "q": "q"}
DECISIONS = {"sensitivity": "Sensitivity", "specificity": "Specificity", "accuracy": "Accuracy"}
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
    # Text stays text, for editing; and a name with dollar signs is no formula.
    "svg.fonttype": "none",
    "text.parse_math": False,
    # Fixed, so that the same study is the same file.
    "svg.hashsalt": "spicula",
}
_SHARES = ("selected", "shared_features", "empty_negative", "empty_positive")


@dataclass(frozen=True)
class Picture:
    """`name` is that of its file."""

    name: str
    svg: bytes
    caption: str


@dataclass(frozen=True)
class Table:
    """`numeric` says which columns are set flush right. With `folded`, that text opens it."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[bool]
    caption: str = ""
    folded: str = ""


# A paragraph, a table, or pictures that stand side by side.
Block = str | Table | list[Picture]


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@contextmanager
def drawing(width: float = 4.4, height: float = 3.9) -> Iterator[Figure]:
    """A figure of this size in inches, in the report's style."""
    with rc_context(_STYLE):
        yield Figure((width, height), layout="constrained")


def picture(figure: Figure, name: str, caption: str) -> Picture:
    """Call it within `drawing`."""
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata={"Date": None})
    return Picture(name, file.getvalue(), caption)


def table(
    frame: pd.DataFrame, headings: Mapping[str, str], caption: str = "", folded: str = ""
) -> Table:
    """Those of these columns that hold anything. `x` is set with `x_low` and `x_high`, if any."""
    columns = [name for name in headings if name in frame and frame[name].notna().any()]
    rows = [[_cell(row, name) for name in columns] for row in frame.to_dict("records")]
    numeric = [frame[name].dtype.kind in "fiu" for name in columns]
    return Table([headings[name] for name in columns], rows, numeric, caption, folded)


def _p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def _cell(row: Mapping, name: str) -> str:
    value = row[name]
    if pd.isna(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return f"{value:,}" if isinstance(value, int) else str(value)
    if name in ("p", "q") or name.endswith("_p"):
        return _p_value(value)
    if name in _SHARES:
        return f"{value:.0%}"
    if name == "nodules":
        return f"{value:,.0f}"
    if name.endswith("_mean"):
        return three_digits(value).replace("-", "−")
    sign = "+" if name.startswith("less_") else ""
    if pd.isna(row.get(f"{name}_low")):
        return f"{value:{sign}.3f}".replace("-", "−")
    text = f"{value:{sign}.3f} ({row[f'{name}_low']:.3f}, {row[f'{name}_high']:.3f})"
    return text.replace("-", "−")
