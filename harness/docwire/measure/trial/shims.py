"""Python functions that stand in front of C callables, so that a tracer sees the call."""

from collections.abc import Callable
from types import FunctionType
from typing import Any, cast


def shim_for(symbol: Callable[..., Any]) -> FunctionType:
    """Return a function that passes its arguments on to a callable written in C."""

    def shim(*args: Any, **kwargs: Any) -> Any:
        return symbol(*args, **kwargs)

    return cast("FunctionType", shim)


def build_dict(_cls: type, /, *args: Any, **kwargs: Any) -> dict[str, Any]:
    """Do what calling a `TypedDict` class does."""
    return dict(*args, **kwargs)
