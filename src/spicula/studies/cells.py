"""The cells of a column, as people write them."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd

from spicula.core.geometry import Array


def words(column: Iterable[object]) -> Array:
    """Cells as text without case or padding, '' where empty. 1.0 and 1 are the same word."""
    return np.array(
        [
            "" if pd.isna(cell) else str(cell).strip().casefold().removesuffix(".0")
            for cell in column
        ]
    )


def as_numbers(column: pd.Series) -> Array | None:
    """None if a cell is neither a number nor empty."""
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    return None if (np.isnan(numbers) & (words(column) != "")).any() else numbers


def three_digits(number: float) -> str:
    """1230, not 1.23e+03."""
    return f"{float(f'{number:.3g}'):g}"


def mostly_numbers(column: pd.Series) -> bool:
    """If so, any other cell is a slip to point out, and no category."""
    numbers = pd.to_numeric(column, errors="coerce").notna().sum()
    return bool(numbers and 2 * numbers >= (words(column) != "").sum())
