"""Walk an agent's classes and methods, check where each annotation stands, and bind it."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cache
from typing import Any

from annotated_agents.core.annotation import (
    Site,
    annotated_methods,
    attached,
    check_attached,
    only,
    suggestion,
)
from annotated_agents.core.clock import Clock
from annotated_agents.core.errors import BindingError
from annotated_agents.core.execution import Runner
from annotated_agents.guards.approvals import ApprovalStore
from annotated_agents.guards.telemetry import Telemetry
from annotated_agents.pipeline.action import Action
from annotated_agents.retrieval.providers import Providers
from annotated_agents.roles.accountability.did import Keyring
from annotated_agents.roles.binding.annotation import Place, Role, RoleAnnotation, actions_of
from annotated_agents.roles.binding.chat_settings import ChatSettings
from annotated_agents.roles.binding.models import AgentModels
from annotated_agents.roles.binding.prompt import SystemPrompt
from annotated_agents.roles.coordination.coordination import Coordinator
from annotated_agents.roles.coordination.groups import Directory, Memberships
from annotated_agents.roles.correctness.evaluation import Scores
from annotated_agents.roles.correctness.goal import Goals
from annotated_agents.roles.correctness.norms import Rulebook
from annotated_agents.roles.correctness.state import RoleStates, refuse_state
from annotated_agents.roles.knowledge.base import Sources
from annotated_agents.roles.lifecycle.events import EventBus
from annotated_agents.roles.lifecycle.hooks import LifecycleManager
from annotated_agents.roles.memory.conversations import Conversations
from annotated_agents.roles.specs.action_spec import ActionSpec
from annotated_agents.store.database import Database
from annotated_agents.tools.policy import Policy
from annotated_agents.tools.tool import class_of, tools_of

_PLACE_NAMES = {
    Place.AGENT: "an Agent class",
    Place.ROLE: "a Role class",
    Place.ACTION: "an @ActionSpec method",
    Place.METHOD: "a method that is not an action",
    Place.TOOL: "a tool",
}


class AgentParts:
    """The parts of an agent. A hook of an annotation gets those that its parameters name."""

    def __init__(
        self,
        *,
        agent_name: str,
        runner: Runner,
        clock: Clock,
        resources: ExitStack,
        models: AgentModels,
        policy: Policy,
        providers: Providers,
        directory: Directory | None,
        telemetry: Telemetry,
    ) -> None:
        self.agent_name = agent_name
        self.clock = clock
        self.resources = resources
        """Closed when the agent stops."""
        self.models = models
        self.policy = policy
        self.telemetry = telemetry
        self.actions: dict[str, Action] = {}
        self.finishers: list[Callable[[], None]] = []
        """Run once every annotation is bound, for work that needs to see them all."""
        self.prompt = SystemPrompt()
        self.chat = ChatSettings()
        self.lifecycle = LifecycleManager(agent_name, resources)
        self.events = EventBus(agent_name, self.actions, runner)
        self.memberships = Memberships(agent_name, directory)
        self.coordinator = Coordinator(
            agent_name, self.memberships, self.lifecycle.ensure_started, runner
        )
        database = Database()
        self.conversations = Conversations(database, agent_name, providers)
        self.approvals = ApprovalStore(database, agent_name, clock)
        self.sources = Sources(providers, models)
        self.states = RoleStates()
        self.rulebook = Rulebook(self.actions, self.states)
        self.goals = Goals()
        self.scores = Scores()
        self.keyring = Keyring()


def bind(agent: object, roles: Sequence[Role], parts: AgentParts) -> None:
    """Apply every annotation of an agent and of its roles."""
    placed = list(_annotations(agent, Place.AGENT))
    for role in roles:
        placed += _annotations(role, Place.ROLE)
    for annotation, site in placed:
        if isinstance(annotation, ActionSpec):
            _declare(parts.actions, annotation, site)
    refuse_state(agent)
    parts.prompt.writers.append(parts.sources.describe)
    for role in roles:
        parts.states.add(role, actions_of(role, parts.actions).values(), parts.prompt)
    for annotation, site in placed:
        _call_hook(annotation, "bind", parts, site=site)
    for action in parts.actions.values():
        _bind_action(action, parts)
    for finish in (parts.sources.finish, *parts.finishers, parts.models.finish):
        finish()


def bind_tools(sources: Iterable[object], parts: AgentParts) -> list[Action]:
    """Return the tools of functions, objects and built-in kits, with their annotations applied."""
    tools = list(tools_of(sources, on_tools=(RoleAnnotation,)))
    for tool in tools:
        for target in (class_of(tool.site), tool.method):
            for annotation in attached(target, RoleAnnotation):
                if Place.TOOL not in annotation.places:
                    raise tool.site.error(annotation, "does nothing on a tool; use an action")
        _bind_action(tool, parts)
    return tools


def _bind_action(action: Action, parts: AgentParts) -> None:
    own = attached(action.method, RoleAnnotation)
    overridden = {type(each) for each in own if not each.repeatable}
    of_class = attached(class_of(action.site), RoleAnnotation)
    for annotation in (*(each for each in of_class if type(each) not in overridden), *own):
        _call_hook(annotation, "bind_action", parts, action=action)


def _call_hook(annotation: RoleAnnotation, name: str, parts: AgentParts, **subject: Any) -> None:
    if (hook := getattr(type(annotation), name, None)) is None:
        return
    # A hook that follows the guide of release 0.1.0 has a parameter called `assembly`.
    known = {**vars(parts), **subject, "assembly": parts}
    wanted = _parameter_names(hook)
    for unknown in (each for each in wanted if each not in known):
        problem = f"asks for `{unknown}`, which is not a part of an agent"
        raise BindingError(f"{hook.__qualname__} {problem}{suggestion(unknown, known)}")
    hook(annotation, **{each: known[each] for each in wanted})


@cache
def _parameter_names(hook: Callable[..., Any]) -> list[str]:
    return list(inspect.signature(hook).parameters)[1:]


def _declare(actions: dict[str, Action], spec: ActionSpec, site: Site) -> None:
    if not isinstance(site.owner, Role):
        raise site.error(spec, "belongs on a method of a Role")
    action = spec.declare(getattr(site.owner, site.method), site)
    first = actions.setdefault(action.name, action)
    if first is not action:
        raise BindingError(f"{site}: the name `{action.name}` is taken by {first.site}")


def _annotations(owner: object, place: Place) -> Iterator[tuple[RoleAnnotation, Site]]:
    yield from _placed(type(owner), Site(owner), place)
    for site, method in annotated_methods(owner):
        yield from _placed(method, site, Place.ACTION if only(method, ActionSpec) else Place.METHOD)


def _placed(target: Any, site: Site, place: Place) -> Iterator[tuple[RoleAnnotation, Site]]:
    check_attached(target, site, (RoleAnnotation,), _PLACE_NAMES[place])
    for annotation in attached(target, RoleAnnotation):
        if place not in annotation.places:
            allowed = " or ".join(_PLACE_NAMES[each] for each in annotation.places)
            raise site.error(annotation, f"belongs on {allowed}, not on {_PLACE_NAMES[place]}")
        yield annotation, site
