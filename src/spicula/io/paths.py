"""Finding the files that a user's path stands for."""

from __future__ import annotations

import os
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


def files_under(folder: Path, *, deep: bool = True) -> list[Path]:
    """Files in order of name. Hidden files and folders, which systems leave about, are skipped."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if deep and not name.startswith("."))
        within = Path(parent)
        paths = (within / name for name in sorted(names) if not name.startswith("."))
        found += filter(Path.is_file, paths)
        if len(found) > MAX_FILES:
            raise InputError(
                f"{folder} holds more than {MAX_FILES:,} files. Give the folder of one series."
            )
    return found
