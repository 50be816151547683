"""`@Fallback`: a second-best result when an action fails."""

import copy
import inspect
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from annotated_agents.core.calling import resolved
from annotated_agents.core.errors import RefusalError
from annotated_agents.roles.pipeline.action import Action
from annotated_agents.roles.pipeline.assembly import Assembly
from annotated_agents.roles.pipeline.binding import Place, RoleAnnotation
from annotated_agents.roles.pipeline.call import Call, Handler
from annotated_agents.roles.pipeline.order import Stage

_log = logging.getLogger("annotated_agents")


@dataclass(frozen=True)
class Fallback(RoleAnnotation):
    """Answers for an action that has failed, once its retries are spent. Never for a refusal."""

    places = Place.ROLE | Place.ACTION

    method: str = ""
    """A method of the role. It gets the arguments that it names, and `error` if it asks."""
    _: KW_ONLY
    value: Any = None
    """The result, if there is no method."""
    on: Sequence[type[Exception]] = (Exception,)
    """The errors that it answers for."""

    def bind_action(self, action: Action, assembly: Assembly) -> None:
        """Add the stage."""
        recover = self._recovery(action, assembly)

        def fall_back(call: Call, proceed: Handler) -> Any:
            try:
                return proceed(call)
            except RefusalError:
                raise
            except tuple(self.on) as error:
                _log.info(
                    "%s falls back: %s", action.site, action.mask.error(error, call.arguments)
                )
                call.detours.append("fallback")
                return recover({"error": error, **call.arguments})

        action.wrap(Stage.FALLBACK, fall_back)

    def _recovery(self, action: Action, assembly: Assembly) -> Callable[[Mapping[str, Any]], Any]:
        site, role = action.site, action.site.owner
        if not self.method:
            return lambda _values: copy.deepcopy(self.value)
        if self.value is not None:
            raise site.error(self, "does nothing beside `method`", "value")
        methods = [name for name in dir(type(role)) if inspect.isroutine(getattr(type(role), name))]
        known = [name for name in methods if not name.startswith("__")]
        site.require_known(self, "method", self.method, known, "a method of this role")
        if self.method in assembly.actions_of(role):
            raise site.error(self, "names an action, whose own guards would be passed by", "method")
        method, given = getattr(role, self.method), {"error", *action.signature.parameters}
        signature = inspect.signature(method)
        takes_all = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
        names = given if takes_all else given & signature.parameters.keys()
        try:
            signature.bind(**dict.fromkeys(names))
        except TypeError as error:
            raise site.error(
                self, f"`{self.method}` does not fit the action: {error}", "method"
            ) from None
        return lambda values: resolved(method(**{name: values[name] for name in names}))
