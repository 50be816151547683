"""`@Norm` and `@Norms`: what a role must, may and must not do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any

from annotated_agents.core.annotation import Site
from annotated_agents.core.errors import RefusalError
from annotated_agents.core.expressions import Expression
from annotated_agents.guards.guard import Guard
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Call, Handler
from annotated_agents.pipeline.order import Stage
from annotated_agents.roles.binding.annotation import Place, RoleAnnotation, actions_of
from annotated_agents.roles.binding.parts import Parts
from annotated_agents.roles.correctness.conditions import holds, parse
from annotated_agents.roles.correctness.state import RoleState, RoleStates


class NormError(RefusalError):
    """A norm forbids the call, or requires another action to be performed first."""


class NormType(StrEnum):
    """Whether a norm forbids, allows or requires its action."""

    PROHIBITION = auto()
    """The action is refused."""
    PERMISSION = auto()
    """The action is allowed, even if a prohibition applies."""
    OBLIGATION = auto()
    """The role's other actions are refused until this one has succeeded."""


@dataclass(frozen=True, kw_only=True)
class Norm(Guard, RoleAnnotation):
    """A rule that is both enforced and told to the model. A role or an action may have several."""

    places = Place.ROLE | Place.ACTION
    repeatable = True
    identified_by = None

    type: NormType = NormType.PROHIBITION
    """Whether the action is forbidden, allowed or demanded."""
    action: str = ""
    """The action that the rule is about; by default the decorated one, or all of the role's."""
    when: str = "True"
    """When the rule applies, as an expression over `State`, the arguments and `caller`."""
    description: str = ""
    """The rule in words, for the system prompt and for the refusal."""

    def bind(self, site: Site, parts: Parts) -> None:
        """Add the rule to the role's code of conduct."""
        code = parts[Rulebook].of(site.owner)
        actions = code.actions
        if name := self.action or site.method:
            site.require_known(self, "action", name, actions, "an action of this role")
        elif self.type == NormType.OBLIGATION:
            raise site.error(self, "is required for an obligation", "action")
        for action in [actions[name]] if name else actions.values():
            # An obligation falls due between calls, when there are no arguments.
            of_call = ["caller", *action.signature.parameters]
            known = [*code.state.fields, *(() if self.type == NormType.OBLIGATION else of_call)]
            when = parse(self.when, known, self, site, "when")
            code.rules.append(_Rule(self.type, action.name, when, self._wording(action.name)))
        parts.prompt.paragraphs.append((site.owner, f"Rule: {self._wording(name or 'any action')}"))

    def _wording(self, action: str) -> str:
        verb = {"prohibition": "is forbidden", "permission": "is allowed", "obligation": "is due"}
        condition = "" if self.when == "True" else f" when {self.when}"
        return self.description or f"{action} {verb[self.type]}{condition}"


@dataclass(frozen=True)
class Norms(Guard, RoleAnnotation):
    """Applies a list of norms, so that several roles can share one."""

    places = Place.ROLE | Place.ACTION
    repeatable = True
    identified_by = None

    norms: Sequence[Norm]
    """The rules."""

    def bind(self, site: Site, parts: Parts) -> None:
        """Bind each rule."""
        for norm in self.norms:
            norm.bind(site, parts)


@dataclass
class _Rule:
    type: NormType
    action: str
    when: Expression
    wording: str
    is_met: bool = False
    """An obligation is met once, until it lapses and arises again."""


@dataclass
class _RoleRules:
    state: RoleState
    actions: Mapping[str, Action]
    rules: list[_Rule]

    async def enforce(self, call: Call, proceed: Handler) -> Any:
        due = self._due()
        if due and all(rule.action != call.action for rule in due):
            raise NormError(f"`{due[0].action}` must come before `{call.action}`: {due[0].wording}")
        self._permit(call, {**self.state.now(), **call.arguments, "caller": call.caller})
        result = await proceed(call)
        for rule in due:
            rule.is_met |= rule.action == call.action and call.progress.substitute != "fallback"
        self._due()
        return result

    def _due(self) -> list[_Rule]:
        due = []
        for rule in self.rules:
            if rule.type == NormType.OBLIGATION:
                if not holds(rule.when, self.state.now()):
                    rule.is_met = False
                elif not rule.is_met:
                    due.append(rule)
        return due

    def _permit(self, call: Call, names: Mapping[str, Any]) -> None:
        own = [rule for rule in self.rules if rule.action == call.action]
        permissions = [rule for rule in own if rule.type == NormType.PERMISSION]
        prohibitions = [rule for rule in own if rule.type == NormType.PROHIBITION]
        if any(holds(rule.when, names) for rule in permissions):
            return
        # With no prohibition to be an exception to, a permission is the only way in.
        broken = (
            [rule for rule in prohibitions if holds(rule.when, names)]
            if prohibitions
            else permissions
        )
        if broken:
            raise NormError(f"`{call.action}` is refused: {broken[0].wording}")


class Rulebook:
    """The norms of each of an agent's roles."""

    def __init__(self, actions: Mapping[str, Action], states: RoleStates) -> None:
        self._actions, self._states = actions, states
        self._rules: dict[int, _RoleRules] = {}

    def of(self, role: object) -> _RoleRules:
        """Return a role's rules. The first call adds the stage that enforces them."""
        if id(role) not in self._rules:
            rules = _RoleRules(self._states.of(role), actions_of(role, self._actions), [])
            self._rules[id(role)] = rules
            for action in rules.actions.values():
                action.lists_iterators = action.is_guarded = True
                action.wrap(Stage.NORMS, rules.enforce)
        return self._rules[id(role)]
