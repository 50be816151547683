"""`GroupMember`: agents that share a `Directory` find one another by group."""

import math
import threading
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from annotated_agents.core.annotation import Annotation, Site, suggestion
from annotated_agents.core.errors import ArgumentError, BindingError


@dataclass(frozen=True)
class Member:
    """An agent in a group."""

    name: str
    weight: float
    events: Any
    """Its `EventBus`, whose module imports this one."""
    coordinator: Any
    """Its `Coordinator`, whose module imports this one."""


class Directory:
    """Holds the groups of all the agents that are given it, which must be in one process."""

    def __init__(self) -> None:
        self._groups: dict[str, dict[str, Member]] = {}
        self._lock = threading.Lock()

    def members(self, group: str) -> list[str]:
        """Return the names of a group's agents, in the order in which they joined."""
        return [member.name for member in self._members(group)]

    def _members(self, group: str) -> list[Member]:
        with self._lock:
            return list(self._groups.get(group, {}).values())

    def _join(self, groups: Mapping[str, Member], name: str) -> None:
        with self._lock:
            for group in groups:
                if name in self._groups.get(group, ()):
                    raise BindingError(f"`{group}` already has an agent called {name}; pass `name`")
            for group, member in groups.items():
                self._groups.setdefault(group, {})[name] = member

    def _leave(self, groups: Mapping[str, Member], name: str) -> None:
        with self._lock:
            for group in groups:
                del self._groups[group][name]


@dataclass(frozen=True)
class GroupMember(Annotation):
    """Makes an agent a member of a group, from when it is built until it stops."""

    ranges: ClassVar[Mapping[str, tuple[float, float]]] = {"weight": (0.001, math.inf)}

    name: str
    """The name of the group."""
    _: KW_ONLY
    weight: float = 1
    """How much the agent's vote counts."""


class Memberships:
    """The groups of one agent."""

    def __init__(self, agent_name: str, directory: Directory | None) -> None:
        self.weights: dict[str, float] = {}
        self._agent_name, self._directory = agent_name, directory

    def add(self, group: GroupMember, site: Site) -> None:
        """Note a group, to be joined once the rest of the agent is known to be sound."""
        if self._directory is None:
            raise site.error(group, "needs the agent's keyword `directory`, which the group shares")
        if group.name in self.weights:
            raise site.error(group, f"`{group.name}` is given twice", "name")
        self.weights[group.name] = group.weight

    def join(self, events: Any, coordinator: Any, resources: ExitStack) -> None:
        """Join every group, until `resources` is closed."""
        name = self._agent_name
        groups = {
            group: Member(name, weight, events, coordinator)
            for group, weight in self.weights.items()
        }
        if self._directory:
            self._directory._join(groups, name)
            resources.callback(self._directory._leave, groups, name)

    def members(self, group: str) -> list[Member]:
        """Return all the members of one of the agent's groups."""
        if self._directory is None or group not in self.weights:
            raise ArgumentError(f"the agent is not in `{group}`{suggestion(group, self.weights)}")
        return self._directory._members(group)
