"""Numba kernels that load quickly once they are compiled."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class _Cache(FunctionCache):
    """Numba's own sets up the whole compiler before it loads, a sixth of the time of `analyze`."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit` with a cache on disk."""

    def decorate(function: Callable[..., Any]) -> Any:
        compiled = njit(**options)(function)
        # With neither the package's folder nor the user's to write in, each run compiles.
        with suppress(RuntimeError):
            compiled._cache = _Cache(function)
        return compiled

    return decorate
