"""Writing that never leaves half a file."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from spicula.core.errors import InputError


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` once the block has ended without error."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".spicula-") as name:
        scratch = Path(name)
        yield scratch
        for file in sorted(path for path in scratch.rglob("*") if path.is_file()):
            target = folder / file.relative_to(scratch)
            target.parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A scratch path of the same name that replaces `path` once the block has ended."""
    with staged(path.parent) as scratch:
        yield scratch / path.name


def spare_inputs(outputs: Iterable[Path], inputs: Iterable[object]) -> None:
    """Refuse to write over any of `inputs` that is a path, under whatever name."""
    existing = {_identity(path): path for path in outputs if path.exists()}
    for source in inputs if existing else ():
        path = Path(source) if isinstance(source, str | Path) else None
        if path and path.exists() and (clash := existing.get(_identity(path))):
            raise InputError(f"{clash} is an input, and would be overwritten. Write elsewhere.")


def _identity(path: Path) -> tuple[int, int]:
    stat = path.stat()
    return stat.st_dev, stat.st_ino
