"""Import a heavy SDK when it is first needed."""

import importlib
from types import ModuleType

from annotated_agents.core.errors import BindingError


def import_extra(module: str, extra: str) -> ModuleType:
    """Import `module`, or say how to install the extra that brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module.partition(".")[0]:
            raise
        command = f'pip install "./snippets[{extra}]"'
        raise BindingError(f"`{module}` is missing; in a clone of docwire, run {command}") from None
