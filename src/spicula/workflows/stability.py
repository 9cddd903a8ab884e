"""Tables of the same nodules, or one cohort, to the ICC of each feature."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import pandas as pd

from spicula.core.errors import InputError
from spicula.core.files import spare_inputs, staged
from spicula.core.version import VERSION
from spicula.features import catalogue
from spicula.features.settings import Settings
from spicula.io.cohort import read_cohort
from spicula.io.paths import relative_path
from spicula.io.tables import write_table
from spicula.reports.stability import report_html
from spicula.studies.columns import family_of
from spicula.studies.perturbation import Perturbation
from spicula.studies.stability import Stability
from spicula.studies.wording import listed
from spicula.workflows.extract import extract
from spicula.workflows.runner import TIMEOUT_S
from spicula.workflows.runner.cohort import Workers
from spicula.workflows.stability_pairing import Measured, check_ids, compared
from spicula.workflows.stability_perturbed import Perturbing, perturbed_tables
from spicula.workflows.study_sources import Source

REPEATS, MAX_REPEATS = 3, 30
_TABLE_FILE = re.compile(r"(original|perturbed-\d+)\.parquet")


def stability(
    *tables: Source | Sequence[Source],
    out: str | Path | None = None,
    columns: Iterable[str] | str = (),
    families: Iterable[str] | str | None = None,
    settings: Mapping[str, Any] | None = None,
    repeats: int | None = None,
    outline_mm: float | None = None,
    noise_hu: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout: float = TIMEOUT_S,
) -> pd.DataFrame:
    """The rows of `icc.csv`: ICC(2,1) and its 95% interval for each feature, rows paired by `id`.

    Each table holds features, or is a cohort to extract them from. A single table is compared
    with `repeats` copies of its nodules, whose outlines are moved by `outline_mm` and whose images
    get `noise_hu`. `columns` are patterns that choose what to compare. `attrs["spicula"]` holds
    the `notices`, the number of `nodules`, and the error of each id that `failed` in this run.
    """
    sources = [s for t in tables for s in (t if isinstance(t, list | tuple) else [t])]
    patterns = [columns] if isinstance(columns, str) else list(columns)
    named = catalogue.checked(families) if families else ()
    typed = {"outline_mm": outline_mm, "noise_hu": noise_hu}
    sizes = {name: size for name, size in typed.items() if size is not None}
    workers = Workers(jobs, scheduler, timeout)
    if not sources:
        raise InputError("Give feature tables of the same nodules, or one cohort table.")
    if len(sources) > 1 and (sizes or repeats is not None):
        raise InputError("Only a single table is perturbed. Give one, or leave those options out.")
    if out is not None:
        _check_folder(Path(out), sources)
    given = [_read(source, number) for number, source in enumerate(sources, 1)]
    wanted = named or _families_of(given)
    stored = [each.provenance["settings"] for each in given if "settings" in each.provenance]
    parsed = Settings.parse((stored[0] if stored else {}) | dict(settings or {}))

    if len(given) == 1:
        count = REPEATS if repeats is None else repeats
        job = _job(named, wanted, parsed, Perturbation(**sizes), count, seed)
        made = measured = _with_perturbed(given[0], job, workers)
        design = _describe(job)
    else:
        cohorts = [_is_cohort(each, patterns) for each in given]
        if settings and not any(cohorts):
            raise InputError("The tables hold features already. Leave the settings out.")
        check_ids(given)
        measured = [
            _extracted(each, wanted, parsed, workers) if cohort else each
            for each, cohort in zip(given, cohorts, strict=True)
        ]
        made = list(compress(measured, cohorts))
        design = f"The tables were {listed(each.name for each in given)}, with rows paired by id."

    result = compared(measured, patterns, named, design)
    frame = result.features.copy()
    frame.attrs["spicula"] = {
        "version": VERSION,
        "design": design,
        "nodules": len(result.values),
        "notices": list(result.notices),
        "failed": {id: error for each in reversed(made) for id, error in each.errors.items()},
    }
    if out is not None:
        _write(result, frame, made if len(given) == 1 else [], Path(out))
    return frame


def _check_folder(folder: Path, sources: Sequence[Source]) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give a folder to write into.")
    outputs = [folder / "icc.csv", folder / "report.html"]
    spare_inputs(outputs + (_perturbed_files(folder) if len(sources) == 1 else []), sources)


def _perturbed_files(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*.parquet") if _TABLE_FILE.fullmatch(path.name)]


def _read(source: Source, number: int) -> Measured:
    name = f"table {number}"
    if not isinstance(source, pd.DataFrame):
        # Folders above the working one may be named after people; two levels tell tables apart.
        near = Path(relative_path(Path(source).expanduser().absolute(), Path.cwd()))
        name = "/".join(part for part in near.parts[-2:] if part != "..")
    return Measured(name, read_cohort(source, need_nodule=False).table_for(Path.cwd()))


def _families_of(tables: Sequence[Measured]) -> tuple[str, ...]:
    """What to extract, so that it matches the features that the tables have."""
    present = {family for each in tables for name in each.columns() if (family := family_of(name))}
    return catalogue.checked(present or None)


def _is_cohort(each: Measured, patterns: Sequence[str]) -> bool:
    return (
        "image" in each.table and not each.columns() and not (patterns and each.columns(patterns))
    )


def _extracted(
    cohort: Measured, families: Sequence[str], settings: Settings, workers: Workers
) -> Measured:
    try:
        table = extract(
            cohort.table,
            families=families,
            settings=settings,
            jobs=workers.jobs,
            scheduler=workers.scheduler,
            timeout=workers.timeout_s,
        )
    except InputError as error:
        raise InputError(str(error).replace("The table", cohort.name, 1)) from None
    # A row that `segment` could not outline must not get another method's outline from its click.
    table["error"] = table["error"].fillna(table["id"].map(cohort.errors).astype("str"))
    return replace(cohort, table=table)


def _job(
    named: Sequence[str],
    wanted: Sequence[str],
    settings: Settings,
    perturbation: Perturbation,
    repeats: int,
    seed: int,
) -> Perturbing:
    families = tuple(family for family in wanted if family != "chest")
    if "chest" in named or not families:
        raise InputError("Whole-chest measures cannot be perturbed. Name other families.")
    if not 1 <= repeats <= MAX_REPEATS or seed < 0:
        raise InputError(f"Give 1 to {MAX_REPEATS} repeats, and a seed of 0 or more.")
    return Perturbing(families, settings, perturbation, repeats, seed)


def _with_perturbed(cohort: Measured, job: Perturbing, workers: Workers) -> list[Measured]:
    if "image" not in cohort.table:
        raise InputError(
            f"{cohort.name} has no 'image' column, so its nodules cannot be perturbed. Give the "
            "cohort table, or a second table of the same nodules."
        )
    original = _extracted(cohort, job.families, job.settings, workers).table
    copies = enumerate(perturbed_tables(original, job, workers), 1)
    return [Measured("original", original), *(Measured(f"perturbed-{n}", t) for n, t in copies)]


def _describe(job: Perturbing) -> str:
    return (
        f"Each nodule was measured as given and in {job.repeats} perturbed "
        f"{'copy' if job.repeats == 1 else 'copies'} (seed {job.seed}). Its surface was moved by a "
        f"smooth random field with a standard deviation of {job.perturbation.outline_mm:g} mm, "
        f"and Gaussian noise of {job.perturbation.noise_hu:g} HU was added to the image. This "
        "stands in for a second reader and a lower dose, not for a second scan."
    )


def _write(
    result: Stability, frame: pd.DataFrame, tables: Sequence[Measured], folder: Path
) -> None:
    with staged(folder) as scratch:
        write_table(frame, scratch / "icc.csv")
        (scratch / "report.html").write_text(report_html(result), "utf-8")
        for each in tables:
            table = read_cohort(each.table, need_nodule=False).table_for(folder)
            write_table(table, scratch / f"{each.name}.parquet", each.provenance)
        # An earlier run's further copies would pass for this one's.
        for earlier in _perturbed_files(folder) if tables and (folder / "icc.csv").exists() else ():
            earlier.unlink()
