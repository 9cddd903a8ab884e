"""Finding the files that a user's path stands for."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from spicula.core.errors import InputError
from spicula.io.limits import MAX_FILES


def existing(source: str | os.PathLike[str]) -> Path:
    """The path of a file or folder that is there and may be read."""
    path = Path(source).expanduser()
    if not os.access(path, os.F_OK):
        raise InputError(f"{path} does not exist. Check the path.")
    if not os.access(path, os.R_OK) or not (path.is_file() or path.is_dir()):
        raise InputError(f"{path} cannot be read. Check that it is a file that you may open.")
    return path


def relative_path(path: Path, folder: Path) -> str:
    """How a table in `folder` names `path`. Both are absolute; Windows has no way across drives."""
    return (
        Path(os.path.relpath(path, folder)) if path.anchor == folder.anchor else path
    ).as_posix()


def walk(folder: Path, *, deep: bool = True) -> Iterator[Path]:
    """Files in order of name, through links. Hidden ones, which systems add, are skipped."""
    waiting, seen = [folder], set()
    while waiting:
        parent = waiting.pop()
        if (real := parent.resolve()) in seen or not os.access(parent, os.R_OK):
            continue
        seen.add(real)
        with os.scandir(parent) as listing:
            entries = sorted((e for e in listing if e.name[0] != "."), key=lambda e: e.name)
        yield from (parent / entry.name for entry in entries if entry.is_file())
        waiting += [parent / entry.name for entry in reversed(entries) if deep and entry.is_dir()]


def files_under(folder: Path, *, deep: bool = True) -> list[Path]:
    """The files of `walk`, if there are no more than one scan could need."""
    files = list(islice(walk(folder, deep=deep), MAX_FILES + 1))
    if len(files) > MAX_FILES:
        raise InputError(
            f"{folder} holds more than {MAX_FILES:,} files. Give the folder of one series."
        )
    return files
