"""From a column of labels to a positive class."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from spicula.core.errors import InputError
from spicula.core.geometry import Array
from spicula.studies import cells

# Negative, positive.
KNOWN_PAIRS = (("0", "1"), ("benign", "malignant"), ("granuloma", "adenocarcinoma"))


@dataclass(frozen=True)
class Labels:
    """`y` is true for the positive class, and means nothing where `labelled` is false."""

    y: Array
    labelled: Array
    positive: str
    negative: str


def parse_labels(values: Iterable[object], positive: str | None = None) -> Labels:
    """Two classes in any letter case; an empty cell is an unlabelled row."""
    words = _classes(values)
    counts = Counter(word for word in words if word)
    listed = ", ".join(f"'{word}' ({count})" for word, count in counts.most_common(6))
    if not counts:
        raise InputError("The label column is empty. Give each nodule's class in it.")
    if len(counts) == 1:
        raise InputError(f"The label column has one class only: {listed}. A study needs two.")
    if len(counts) > 2:
        raise InputError(
            f"The label column has {len(counts)} classes, such as {listed}. A study needs two: "
            "merge classes, or empty the label of the rows to leave out."
        )
    if positive is None:
        chosen = next((pair[1] for pair in KNOWN_PAIRS if set(pair) == set(counts)), None)
        if chosen is None:
            raise InputError(
                f"It is unclear which label is the positive class: {listed}. "
                "Name it with --positive."
            )
    elif (chosen := _classes([positive])[0]) not in counts:
        raise InputError(f"--positive '{positive}' is not a label. Choose one of: {listed}.")
    (negative,) = set(counts) - {chosen}
    return Labels(np.array(words) == chosen, np.array(words) != "", chosen, negative)


def _classes(values: Iterable[object]) -> list[str]:
    """A spreadsheet may hold 0 and 1 as booleans."""
    return [{"true": "1", "false": "0"}.get(word, str(word)) for word in cells.words(values)]
