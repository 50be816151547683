"""`@ActionSpec`: a method that the agent can perform."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from annotated_agents.core.annotation import Site
from annotated_agents.core.calling import resolved
from annotated_agents.roles.pipeline.action import Action
from annotated_agents.roles.pipeline.binding import Place, RoleAnnotation
from annotated_agents.roles.pipeline.call import Call, Handler
from annotated_agents.roles.pipeline.order import Stage
from annotated_agents.tools.parameters import Parameters


@dataclass(frozen=True, kw_only=True)
class ActionSpec(RoleAnnotation):
    """Makes a role's method an action, which code and the model can both call."""

    places = Place.ACTION

    description: str = ""
    """Tells the model what the action is for; by default the docstring."""
    exclude_from_llm: bool = False
    """Keeps the action from the model. Code can still call it."""
    knowledge: Sequence[str] = ()
    """The names of the knowledge sources that it draws on."""

    def declare(self, method: Callable[..., Any], site: Site) -> Action:
        """Return the action, with no stage yet but the validation of its arguments."""
        parameters = Parameters(method, site)

        def validate(call: Call, proceed: Handler) -> Any:
            return proceed(replace(call, arguments=parameters.validate(call.arguments)))

        action = Action(
            name=site.method,
            site=site,
            method=method,
            parameters=parameters,
            body=lambda call: resolved(method(**call.arguments)),
            description=self.description or inspect.getdoc(method) or "",
            knowledge=tuple(self.knowledge),
        )
        action.is_hidden = self.exclude_from_llm
        action.wrap(Stage.ARGUMENTS, validate)
        return action
