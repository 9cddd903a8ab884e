"""Results on disk, one file a nodule, under a key of everything that they depend on."""

from __future__ import annotations

import hashlib
import json
import os
import zipfile
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from spicula.core.errors import InputError
from spicula.core.version import VERSION
from spicula.io.case import Case
from spicula.io.scans import fingerprint
from spicula.workflows.runner.job import Job, Result


class Cache:
    """The results of one job. Failures are not kept: the next run tries them again."""

    def __init__(self, job: Job) -> None:
        default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "spicula"
        self._folder = Path(os.environ.get("SPICULA_CACHE_DIR") or default)
        self._job = (VERSION, _installation(), job.key)
        self._fingerprint = cache(fingerprint)

    def entry(self, case: Case) -> Path | None:
        """Where the result of a case is kept; nowhere if its files cannot be read."""
        try:
            files = [self._fingerprint(path) for path in (case.image, case.mask) if path]
        except (InputError, OSError):
            return None
        inputs = (self._job, files, replace(case, id=""))
        key = hashlib.sha256(repr(inputs).encode()).hexdigest()
        return self._folder / key[:2] / f"{key[2:]}.npz"

    def load(self, entry: Path) -> Result | None:
        try:
            with np.load(entry) as stored:
                arrays = dict(stored)
            # It is written last, and NumPy closes the zip even if an earlier member failed.
            facts, warnings = json.loads(arrays.pop("json").tobytes())
        except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
            return None
        return Result(facts, arrays, tuple(warnings))

    def store(self, entry: Path, result: Result) -> None:
        """A cache that is full or read-only costs the resuming, never the run.

        An entry that was cut short fails its zip's checks, so none needs to be written atomically.
        """
        text = np.frombuffer(json.dumps([result.facts, result.warnings]).encode(), np.uint8)
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            entry.parent.mkdir(exist_ok=True)
            np.savez(entry, allow_pickle=False, **(result.arrays | {"json": text}))


def _installation() -> list[tuple[str, int, int]]:
    """Changes with any file of the package, since installs from git share a version."""
    package = Path(__file__).parents[2]
    files = sorted(p for p in package.rglob("*.*") if p.suffix in (".py", ".onnx", ".spicula"))
    return [(p.name, (stat := p.stat()).st_size, stat.st_mtime_ns) for p in files]
