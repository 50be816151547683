"""The small value that travels through an action's stages."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Caller:
    """On whose behalf a call is made."""

    id: str
    roles: frozenset[str] = frozenset()
    permissions: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Call:
    """One call of an action. A stage that changes it passes on a `dataclasses.replace` copy."""

    action: str
    arguments: Mapping[str, Any]
    """As given; past `Stage.ARGUMENTS`, validated and under the parameters' own names."""
    caller: Caller
    from_model: bool = False
    grounding: tuple[str, ...] = ()
    """Passages, each with its source, for an action that asks a model."""


Handler = Callable[[Call], Any]
Wrapper = Callable[[Call, Handler], Any]
"""A stage: it is given the call, and the rest of the pipeline to pass it on to."""
