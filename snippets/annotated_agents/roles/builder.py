"""Walk an agent's classes and methods, check where each annotation stands, and bind it."""

from collections.abc import Iterator
from typing import Any

from annotated_agents.core.annotation import Site, annotated_methods, attached, check_attached, only
from annotated_agents.core.errors import BindingError
from annotated_agents.roles.correctness.state import bind_state
from annotated_agents.roles.pipeline.assembly import Assembly
from annotated_agents.roles.pipeline.binding import Place, RoleAnnotation
from annotated_agents.roles.specs.action_spec import ActionSpec
from annotated_agents.roles.specs.role_spec import Role

_PLACE_NAMES = {
    Place.AGENT: "an Agent class",
    Place.ROLE: "a Role class",
    Place.ACTION: "an @ActionSpec method",
    Place.METHOD: "a method that is not an action",
}


def bind(assembly: Assembly) -> None:
    """Apply every annotation of the agent and its roles to the assembly."""
    placed = list(_annotations(assembly.agent, Place.AGENT))
    for role in assembly.roles:
        placed += _annotations(role, Place.ROLE)
    for annotation, site in placed:
        if isinstance(annotation, ActionSpec):
            _declare(assembly, annotation, site)
    bind_state(assembly)
    for annotation, site in placed:
        annotation.bind(assembly, site)
    for action in assembly.actions.values():
        own = attached(action.method, RoleAnnotation)
        overridden = {type(each) for each in own if not each.repeatable}
        of_role = attached(type(action.site.owner), RoleAnnotation)
        for annotation in (*(each for each in of_role if type(each) not in overridden), *own):
            annotation.bind_action(action, assembly)
    for finish in assembly.finishers:
        finish()
    assembly.models.finish()


def _declare(assembly: Assembly, spec: ActionSpec, site: Site) -> None:
    if not isinstance(site.owner, Role):
        raise site.error(spec, "belongs on a method of a Role")
    action = spec.declare(getattr(site.owner, site.method), site)
    first = assembly.actions.setdefault(action.name, action)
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
