"""An action while it is being bound, and the pipeline that it becomes."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from annotated_agents.core.annotation import Site
from annotated_agents.models.messages import ToolSpec
from annotated_agents.models.shapes import Shape
from annotated_agents.roles.pipeline.call import Call, Handler, Wrapper
from annotated_agents.roles.pipeline.mask import Mask
from annotated_agents.roles.pipeline.order import Stage
from annotated_agents.tools.parameters import Parameters


@dataclass
class Action:
    """What annotations add their stages to."""

    name: str
    site: Site
    """`site.owner` is the role."""
    method: Callable[..., Any]
    signature: inspect.Signature
    """Without the parameters that the runtime supplies."""
    parameters: Parameters
    body: Handler
    description: str
    is_hidden: bool = False
    """The model is never told of it."""
    served_tools: Callable[[], Sequence[ToolSpec]] | None = None
    """For an action that stands for a server, what the model is offered in its place."""
    shape: Shape | None = None
    """What a model that performs it is asked for."""
    mask: Mask = field(default_factory=Mask)
    gates: list[Callable[[Call], bool]] = field(default_factory=list)
    """It is offered to the model only while all of these hold. A stage does the refusing."""
    screens: list[Callable[[Mapping[str, Any]], dict[str, Any]]] = field(default_factory=list)
    """The input guardrails, for arguments that arise after their stage."""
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
