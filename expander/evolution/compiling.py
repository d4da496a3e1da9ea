"""The one way that a hot loop becomes machine code."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Numba's ``njit``, with the compiled code kept on disk wherever that can be done."""

    def compile_lazily(function: Function) -> Function:
        try:
            return cast(Function, njit(cache=True, **options)(function))
        except RuntimeError:  # neither the installation nor the user's cache folder is writable
            return cast(Function, njit(**options)(function))

    return compile_lazily
