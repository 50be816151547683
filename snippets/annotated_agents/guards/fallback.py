"""`@Fallback`: a second-best result when an action fails."""

import copy
import inspect
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

from annotated_agents.core.annotation import Decorator, Site
from annotated_agents.core.errors import RefusalError
from annotated_agents.core.execution import invoke
from annotated_agents.core.hints import loose_signature
from annotated_agents.guards.doubt import was_cut_short
from annotated_agents.guards.recording import is_in_doubt
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.annotation import ActionAnnotation, Place
from annotated_agents.pipeline.call import Call, Handler
from annotated_agents.pipeline.iterators import unlisted
from annotated_agents.pipeline.order import Stage

_log = logging.getLogger("annotated_agents")


@dataclass(frozen=True)
class Fallback(ActionAnnotation):
    """Gives another result when an action or a tool has failed and its retries are used up."""

    places = Place.ROLE | Place.ACTION | Place.TOOL

    method: str = ""
    """The name of a method of the same object. It may take any of the arguments, and `error`."""
    _: KW_ONLY
    value: Any = None
    """The result to give, if there is no `method`."""
    on: Sequence[type[Exception]] = (Exception,)
    """The errors that get the fallback. A guard's refusal never does."""

    def merged_with(self, inherited: Self) -> Self:
        """An object has one way to recover, so `method` and `value` are not inherited."""
        return replace(super().merged_with(inherited), method=self.method, value=self.value)

    def bind_action(self, action: Action) -> None:
        """Add the stage."""
        recover = self._recovery(action)

        async def fall_back(call: Call, proceed: Handler) -> Any:
            try:
                return await proceed(call)
            except RefusalError:
                raise
            except tuple(self.on) as error:
                if self.method and _might_act_twice(action, call, error):
                    raise
                problem = action.mask.error(error, call.arguments)
                _log.info("%s falls back: %s", action.site, problem)
                call.progress.substitute = "fallback"
                arguments = {name: unlisted(each) for name, each in call.arguments.items()}
                return await invoke(recover, {"error": error, **arguments})

        action.lists_iterators = True
        action.wrap(Stage.FALLBACK, fall_back)

    def _recovery(self, action: Action) -> Callable[[Mapping[str, Any]], Any]:
        site, role = action.site, action.site.owner
        if not self.method:
            return lambda _values: copy.deepcopy(self.value)
        if self.value is not None:
            raise site.error(self, "does nothing when `method` is given", "value")
        methods = [name for name in dir(type(role)) if inspect.isroutine(getattr(type(role), name))]
        known = [name for name in methods if not name.startswith("__")]
        site.require_known(self, "method", self.method, known, "a method of this role")
        if any(each.declares_action for each in Site(role, self.method).annotations(Decorator)):
            raise site.error(
                self, "names an action or a tool, whose guards it would bypass", "method"
            )
        method, given = getattr(role, self.method), {"error", *action.signature.parameters}
        signature = loose_signature(method)
        takes_all = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
        names = given if takes_all else given & signature.parameters.keys()
        try:
            signature.bind(**dict.fromkeys(names))
        except TypeError as error:
            raise site.error(
                self, f"`{self.method}` does not fit the action: {error}", "method"
            ) from None
        return lambda values: method(**{name: values[name] for name in names})


def _might_act_twice(action: Action, call: Call, error: Exception) -> bool:
    """A fallback method may do in another way what the action has done, or is still doing."""
    progress = call.progress
    has_begun = progress.arguments is not None or progress.overrun is not None
    may_have_acted = progress.is_committed or (has_begun and was_cut_short(error))
    return (may_have_acted and not action.is_idempotent) or is_in_doubt(call)
