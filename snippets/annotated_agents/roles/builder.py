"""Walk an agent's classes and methods, check where each annotation stands, and bind it."""

from collections.abc import Iterator, Sequence

from annotated_agents.core.annotation import (
    Site,
    annotated_methods,
    check_attached,
)
from annotated_agents.core.errors import BindingError
from annotated_agents.core.execution import Runner
from annotated_agents.guards.guardrails import (
    InputGuardrail,
    OutputCheck,
    OutputGuardrail,
    question_check,
)
from annotated_agents.guards.idempotent import outdate_on_other_calls
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.annotation import ActionAnnotation, bind_annotations
from annotated_agents.retrieval.providers import Providers
from annotated_agents.roles.accountability.did import Keyring
from annotated_agents.roles.binding.annotation import Place, Role, RoleAnnotation, actions_of
from annotated_agents.roles.binding.chat_settings import ChatSettings
from annotated_agents.roles.binding.parts import Parts
from annotated_agents.roles.coordination.coordination import Coordinator
from annotated_agents.roles.coordination.groups import Directory, Memberships
from annotated_agents.roles.correctness.evaluation import Scores
from annotated_agents.roles.correctness.goal import Goals
from annotated_agents.roles.correctness.norms import Rulebook
from annotated_agents.roles.correctness.state import RoleStates, refuse_state
from annotated_agents.roles.correctness.state_machine import StateMachines
from annotated_agents.roles.knowledge.base import Sources
from annotated_agents.roles.lifecycle.events import EventBus
from annotated_agents.roles.lifecycle.hooks import LifecycleManager
from annotated_agents.roles.memory.conversations import Conversations
from annotated_agents.roles.specs.action_spec import ActionSpec

_PLACE_NAMES = {
    Place.AGENT: "an Agent class",
    Place.ROLE: "a Role class",
    Place.ACTION: "an @ActionSpec method",
    Place.METHOD: "a method that is not an action",
    Place.TOOL: "a tool",
}


def add_parts(
    parts: Parts, runner: Runner, providers: Providers, directory: Directory | None
) -> None:
    """Create the parts that belong to particular annotations."""
    name, states = parts.host.name, RoleStates()
    lifecycle, memberships = LifecycleManager(name, parts.resources), Memberships(name, directory)
    parts.resources.callback(parts.host.store.database.close)
    parts.add(
        *(lifecycle, memberships, states, Goals(), Scores(), Keyring(), StateMachines()),
        EventBus(name, parts.actions, runner),
        Coordinator(name, memberships, runner),
        Conversations(parts.host.store, providers),
        Sources(providers, parts.models, parts.prompt),
        Rulebook(parts.actions, states),
    )


def bind(agent: object, roles: Sequence[Role], parts: Parts) -> None:
    """Apply every annotation of an agent and of its roles."""
    placed = list(_annotations(agent, Place.AGENT))
    for role in roles:
        placed += _annotations(role, Place.ROLE)
    for annotation, site in placed:
        if isinstance(annotation, ActionSpec):
            _declare(parts.actions, annotation, site)
    refuse_state(agent)
    _guard_chat(Site(agent), parts.chat)
    parts.prompt.writers.append(parts[Sources].describe)
    for role in roles:
        parts.prompt.add_role(role)
        parts.models.name_role(role, type(role).__name__)
        parts[RoleStates].add(role, actions_of(role, parts.actions).values(), parts.prompt)
    for annotation, site in placed:
        if isinstance(annotation, RoleAnnotation):
            annotation.bind(site, parts)
    for action in parts.actions.values():
        for annotation in bind_annotations(action):
            if isinstance(annotation, RoleAnnotation):
                annotation.bind_role_action(action, parts)
    outdate_on_other_calls(list(parts.actions.values()))
    for finish in (parts[Sources].finish, *parts.finishers, parts.models.finish):
        finish()


def _guard_chat(site: Site, chat: ChatSettings) -> None:
    chat.question_checks += (
        question_check(each, site) for each in site.annotations(InputGuardrail)
    )
    rails = reversed(site.annotations(OutputGuardrail))
    chat.answer_checks += (OutputCheck(each, site, "the answer") for each in rails)


def _declare(actions: dict[str, Action], spec: ActionSpec, site: Site) -> None:
    if not isinstance(site.owner, Role):
        raise site.error(spec, "belongs on a method of a Role")
    action = spec.declare(getattr(site.owner, site.method), site)
    first = actions.setdefault(action.name, action)
    if first is not action:
        raise BindingError(f"{site}: the name `{action.name}` is taken by {first.site}")


def _annotations(owner: object, place: Place) -> Iterator[tuple[ActionAnnotation, Site]]:
    yield from _placed(Site(owner), place)
    for site, _ in annotated_methods(owner):
        yield from _placed(site, Place.ACTION if site.only(ActionSpec) else Place.METHOD)


def _placed(site: Site, place: Place) -> Iterator[tuple[ActionAnnotation, Site]]:
    check_attached(site, (ActionAnnotation,), _PLACE_NAMES[place])
    for annotation in site.annotations(ActionAnnotation):
        if place not in annotation.places:
            allowed = " or ".join(_PLACE_NAMES[each] for each in annotation.places)
            raise site.error(annotation, f"belongs on {allowed}, not on {_PLACE_NAMES[place]}")
        yield annotation, site
