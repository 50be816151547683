"""An action while it is being bound, and the pipeline that it becomes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from annotated_agents.core.annotation import Site
from annotated_agents.roles.pipeline.call import Call, Caller, Handler, Wrapper
from annotated_agents.roles.pipeline.order import Stage
from annotated_agents.tools.parameters import Parameters


@dataclass
class Action:
    """What annotations add their stages to."""

    name: str
    site: Site
    """`site.owner` is the role."""
    method: Callable[..., Any]
    parameters: Parameters
    body: Handler
    description: str
    is_hidden: bool = False
    """The model is never told of it."""
    knowledge: tuple[str, ...] = ()
    """The names of the sources that it draws on."""
    gates: list[Callable[[Caller], bool]] = field(default_factory=list)
    """It is offered to the model only while all of these hold. A stage does the refusing."""
    _wrappers: list[tuple[Stage, Wrapper]] = field(default_factory=list)

    def wrap(self, stage: Stage, wrapper: Wrapper) -> None:
        """Add behaviour at a stage. Within one stage, the first to be added is outermost."""
        self._wrappers.append((stage, wrapper))

    def pipeline(self) -> Handler:
        """Return the body inside all of its stages."""
        handler = self.body
        for _, wrapper in sorted(self._wrappers, key=lambda entry: entry[0])[::-1]:
            handler = _around(wrapper, handler)
        return handler


def _around(wrapper: Wrapper, proceed: Handler) -> Handler:
    def handle(call: Call) -> Any:
        return wrapper(call, proceed)

    return handle
