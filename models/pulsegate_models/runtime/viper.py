"""Viper functions on the host: interpreted at first, compiled by Numba once that pays."""

import math
import threading
import time
from collections.abc import Callable
from typing import Any, ClassVar

_LOADING_NUMBA_S = 0.9  # so a short recording is done sooner without it
_warming = threading.local()


class Kernel:
    """What `@micropython.viper` makes of a function under CPython."""

    interpreter_budget_s: ClassVar[float] = _LOADING_NUMBA_S

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self._compiled: Callable[..., Any] | None = None

    def __call__(self, *arguments: object) -> Any:
        if Kernel.interpreter_budget_s > 0 and not getattr(_warming, "is_this_thread", False):
            started = time.perf_counter()
            result = self.function(*arguments)
            Kernel.interpreter_budget_s -= time.perf_counter() - started
            return result
        if self._compiled is None:
            import numba

            self._compiled = numba.njit(cache=True)(self.function)
        return self._compiled(*arguments)


def expect_work(interpreted_s: float = math.inf) -> None:
    """Compile from now on if that pays, unless a server is having it done in the background."""
    if interpreted_s > _LOADING_NUMBA_S and Kernel.interpreter_budget_s < math.inf:
        Kernel.interpreter_budget_s = 0


def compile_in_background(exercise: Callable[[], object]) -> None:
    """For a server, which must not stop for Numba. Others interpret until `exercise` has run."""

    def warm_up() -> None:
        _warming.is_this_thread = True
        try:
            exercise()
        finally:
            Kernel.interpreter_budget_s = 0

    if Kernel.interpreter_budget_s > 0:
        Kernel.interpreter_budget_s = math.inf
        threading.Thread(target=warm_up, daemon=True).start()
