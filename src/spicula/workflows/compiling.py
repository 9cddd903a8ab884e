"""Telling the user why the first run is slow."""

from __future__ import annotations

import sys
from functools import cache


@cache
def announce_compiling() -> None:
    """Say so once if Numba has to compile rather than load its cache."""
    from numba.core import event

    class Announcer(event.Listener):
        said = False

        def on_start(self, _: event.Event) -> None:
            if not self.said:
                print("Compiling Spicula's kernels; only the first run does.", file=sys.stderr)
            self.said = True

        def on_end(self, _: event.Event) -> None:
            pass

    event.register("numba:compile", Announcer())
