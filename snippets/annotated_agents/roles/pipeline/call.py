"""The small value that travels through an action's stages."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from annotated_agents.core.errors import RefusalError
from annotated_agents.retrieval.passages import Grounding

Outcome = Literal["ok", "replayed", "fallback", "refused", "failed"]


@dataclass(frozen=True, slots=True)
class Caller:
    """On whose behalf a call is made. Your application vouches for it."""

    id: str
    roles: Collection[str] = ()
    permissions: Collection[str] = ()

    def __post_init__(self) -> None:
        if isinstance(self.roles, str) or isinstance(self.permissions, str):
            raise TypeError("a caller's roles and permissions are lists of names, not text")


@dataclass(frozen=True, slots=True)
class Call:
    """One call of an action. A stage that changes it passes on a copy."""

    action: str
    arguments: Mapping[str, Any]
    """As given; past `Stage.ARGUMENTS`, validated and under the parameters' own names."""
    caller: Caller
    grounding: Grounding = Grounding()  # noqa: RUF009
    detours: list[Outcome] = field(default_factory=list)
    """Shared by the copies, so that an outer stage can tell that the body gave no result."""

    def with_arguments(self, arguments: Mapping[str, Any]) -> "Call":
        """Return a copy with other arguments."""
        return Call(self.action, arguments, self.caller, self.grounding, self.detours)

    def outcome(self, error: BaseException | None) -> Outcome:
        """Say how the call ended."""
        if error is not None:
            return outcome_of(error)
        return self.detours[-1] if self.detours else "ok"


def outcome_of(error: BaseException | None) -> Outcome:
    """Say how a call ended that took no detour."""
    return "ok" if error is None else "refused" if isinstance(error, RefusalError) else "failed"


Handler = Callable[[Call], Any]
Wrapper = Callable[[Call, Handler], Any]
"""A stage: it is given the call, and the rest of the pipeline to pass it on to."""
Report = Callable[[Call, Any, BaseException | None], None]
"""Is told a call's result, or its error."""


def reporting(call: Call, proceed: Handler, report: Report) -> Any:
    """Pass a call on, and report how it ended."""
    try:
        result = proceed(call)
    except BaseException as error:
        report(call, None, error)
        raise
    report(call, result, None)
    return result
