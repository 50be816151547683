"""`GroupMember`: agents that share a `Directory` find one another by group."""

import math
import threading
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import ClassVar

from annotated_agents.core.annotation import Annotation, Site, suggestion
from annotated_agents.core.errors import ArgumentError, BindingError
from annotated_agents.roles.lifecycle.hooks import AgentState, LifecycleManager
from annotated_agents.roles.pipeline.assembly import Assembly


@dataclass(frozen=True)
class Member:
    """An agent in a group."""

    assembly: Assembly
    weight: float


class Directory:
    """The groups of the agents that are given it. They are all in this process."""

    def __init__(self) -> None:
        self._groups: dict[str, dict[str, Member]] = {}
        self._lock = threading.Lock()

    def members(self, group: str) -> list[str]:
        """Return the names of a group's agents, in the order in which they joined."""
        return [member.assembly.name for member in self._members(group)]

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


@dataclass
class Memberships:
    """The groups of one agent."""

    directory: Directory = field(default_factory=Directory)
    names: dict[str, Member] = field(default_factory=dict)

    def members(self, group: str) -> list[Member]:
        """Return all the members of one of them."""
        if group not in self.names:
            raise ArgumentError(f"the agent is not in `{group}`{suggestion(group, self.names)}")
        return self.directory._members(group)


@dataclass(frozen=True)
class GroupMember(Annotation):
    """Makes an agent a member of a group, from when it is built until it stops."""

    ranges: ClassVar[Mapping[str, tuple[float, float]]] = {"weight": (0.001, math.inf)}

    name: str
    """The group."""
    _: KW_ONLY
    weight: float = 1
    """What the agent's vote counts for."""

    def bind(self, assembly: Assembly, site: Site) -> None:
        """Join, once the rest of the agent is known to be sound."""
        directory = assembly.find(Directory)
        if directory is None:
            raise site.error(self, "needs the agent's keyword `directory`, which the group shares")
        memberships = assembly.provide(Memberships, lambda: Memberships(directory))
        if self.name in memberships.names:
            raise site.error(self, f"`{self.name}` is given twice", "name")

        def join() -> None:
            directory._join(memberships.names, assembly.name)
            assembly.resources.callback(directory._leave, memberships.names, assembly.name)

        if not memberships.names:
            LifecycleManager.of(assembly).on(AgentState.CREATED, join)
        memberships.names[self.name] = Member(assembly, self.weight)
