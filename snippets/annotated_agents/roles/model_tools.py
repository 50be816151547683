"""Everything that an agent's model can call: its actions, its servers' tools and its tools."""

import threading
from collections.abc import Iterable, Mapping, Sequence

from annotated_agents.core.errors import BindingError
from annotated_agents.models.messages import ToolSpec
from annotated_agents.pipeline.action import Action
from annotated_agents.tools.policy import Policy
from annotated_agents.tools.toolbox import Toolbox


class ModelTools:
    """Keeps one dispatcher, and builds another when a tool is added or a server's tools change."""

    def __init__(self, actions: Iterable[Action], policy: Policy) -> None:
        self.by_name = {each.name: each for each in actions}
        """Every action and tool, including those that the model is not offered."""
        self.functions = [each for each in self.by_name.values() if not each.is_hidden]
        self._policy = policy
        self._served: Mapping[Action, Sequence[ToolSpec]] = {}
        self._toolbox = Toolbox()
        self._lock = threading.Lock()

    def add(self, tools: Iterable[Action]) -> None:
        """Add tools. If a name is taken, raise `BindingError` and add none of them."""
        with self._lock:
            functions = [*self.functions, *(tools := list(tools))]
            for tool in tools:  # A stored call names its action, so even a hidden name is taken.
                if first := self.by_name.get(tool.name):
                    raise BindingError(
                        f"{tool.site}: the name `{tool.name}` is taken by {first.site}"
                    )
            self._toolbox = Toolbox(functions, self._policy, self._served)
            self.functions = functions
            self.by_name |= {each.name: each for each in functions}

    async def toolbox(self) -> Toolbox:
        """Return the dispatcher, after connecting to any server that is not connected."""
        served = {each: await each.server.list_tools() for each in self.functions if each.server}
        with self._lock:
            if served != self._served:
                self._toolbox = Toolbox(self.functions, self._policy, served)
                self._served = served
            return self._toolbox

    @property
    def latest(self) -> Toolbox:
        """The dispatcher as it is now, without contacting any server."""
        return self._toolbox
