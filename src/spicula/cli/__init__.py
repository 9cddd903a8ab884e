"""The `spicula` command: arguments in, one workflow call, a few lines out."""

from __future__ import annotations

import gc
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from spicula.core.errors import InputError
from spicula.core.version import VERSION

VERBS = (
    "demo",
    "analyze",
    "view",
    "segment",
    "extract",
    "predict",
    "study",
    "stability",
    "import-lidc",
    "train-segmenter",
)

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for verb in VERBS:
    app.command(verb)(import_module(f"spicula.cli.{verb.replace('-', '_')}").command)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"spicula {VERSION}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Outline, measure and score lung nodules on CT. For research, not for patient care."""


def main() -> None:
    # The arrays are small and cohorts use processes; starting BLAS threads only costs time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Searching all that the libraries load for garbage, again and again and once more at exit,
    # would take a fifth of a short command.
    gc.set_threshold(50_000)
    try:
        app(prog_name="spicula")
    except InputError as error:
        sys.exit(str(error))
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"{place}{error.strerror or error}. Mend that and run the same command again.")
    finally:
        gc.freeze()
