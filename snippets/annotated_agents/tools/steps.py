"""Guards on a step of a workflow or a plan, which are those that a tool can have."""

import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from annotated_agents.core.annotation import Site, check_attached
from annotated_agents.core.errors import BindingError
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.admission import Admission
from annotated_agents.pipeline.annotation import ActionAnnotation, Place, bind_annotations
from annotated_agents.pipeline.call import Call
from annotated_agents.pipeline.direct_calls import wrappers_of
from annotated_agents.pipeline.iterators import listed, unlisted
from annotated_agents.pipeline.journal import journaled
from annotated_agents.pipeline.origin import origins
from annotated_agents.pipeline.parameters import Parameters

Work = Callable[[Mapping[str, Any]], Awaitable[Any]]


def check_step(site: Site, allowed: tuple[type, ...], place: str) -> None:
    """Check the annotations on a step, or on its class: its family's own, and a tool's guards."""
    check_attached(site, (*allowed, ActionAnnotation), place)
    for each in site.annotations(ActionAnnotation):
        if Place.TOOL not in each.places or each.declares_action:
            raise site.error(each, f"does nothing on {place}")


class StepGuards:
    """The stages around one step. A step that has no guard has no stage either.

    Args:
        name: The step's name in records and approvals.
        site: Where the step is defined.
        method: Its function.
        parameters: The parameters whose values the guards see.
    """

    def __init__(
        self,
        name: str,
        site: Site,
        method: Callable[..., Any],
        parameters: Sequence[inspect.Parameter],
    ) -> None:
        self._action: Action | None = None
        self.wrappers: dict[tuple[Any, int], Action] = {}
        """The entries for `Origin.guarded`."""
        if site.annotations(ActionAnnotation, with_class=True):
            # The family has already found each value by its type, so pydantic must not copy it.
            untyped = Parameters((each.replace(annotation=Any) for each in parameters), site)
            self._action = Action(name, site, method, inspect.Signature(parameters), untyped, "")
            self._action.body = self._body
            bind_annotations(self._action)
            if self._action.delegate:
                raise BindingError(f"{site}: a step cannot have a sandbox; give one to a tool")
            self.wrappers = wrappers_of(self._action)

    async def run(self, arguments: Mapping[str, Any], work: Work) -> Any:
        """Do a step's work inside its guards."""
        if (action := self._action) is None:
            return await work(arguments)
        call = Call(action.name, arguments, origins.get(), is_validated=True, work=work)
        return await journaled(action.run, call, is_step=True)

    async def _body(self, call: Call) -> Any:
        assert self._action is not None
        if call.work is None:  # Another step has called the function directly.
            return await self._action.call_method(call, call.arguments)
        call.progress.arguments, admission = call.arguments, Admission(self._action)
        try:
            result = await call.work(
                {name: unlisted(each) for name, each in call.arguments.items()}
            )
            result = await listed(result) if self._action.lists_iterators else result
        finally:
            admission.close()
        call.progress.has_returned = True
        return result
