"""`@ActionSpec`: a method that the agent can perform."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any, ClassVar, Self

from annotated_agents.core.annotation import Site, is_written_on
from annotated_agents.core.hints import alternatives, signature_of
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Call, Handler
from annotated_agents.pipeline.origin import Caller
from annotated_agents.pipeline.parameters import Parameters, ToolParam, refuse_markers
from annotated_agents.retrieval.passages import Grounding
from annotated_agents.roles.actions.llm_action import model_call
from annotated_agents.roles.actions.llm_param import LLMParam, bind_extraction, extracted
from annotated_agents.roles.actions.mcp_tool import MCP_SIGNATURE, MCPTool
from annotated_agents.roles.actions.web_service import WebService
from annotated_agents.roles.binding.annotation import Place, RoleAnnotation
from annotated_agents.roles.binding.parts import Parts
from annotated_agents.roles.knowledge.base import Sources
from annotated_agents.tools.example import ToolExample


class ActionType(StrEnum):
    """What performs an action."""

    LOCAL = auto()
    """The method's own body."""
    WEB_SERVICE = auto()
    """An HTTP request."""
    LLM = auto()
    """One call of the model."""
    MCP_TOOL = auto()
    """A tool of an MCP server."""


@dataclass(frozen=True)
class ActionResult:
    """The answer of a web service, an MCP server or a model.

    The body of such an action runs only if it has a parameter of this type, and then refines it.
    """

    value: Any
    """The answer."""


_SUPPLIED = (ActionResult, Caller, Grounding)
_TYPE_OF_MEMBER = {
    "web_service": ActionType.WEB_SERVICE,
    "mcp_tool": ActionType.MCP_TOOL,
    "llm_temperature": ActionType.LLM,
}


@dataclass(frozen=True, kw_only=True)
class ActionSpec(RoleAnnotation):
    """Makes a role's method an action, which code and the model can both call."""

    places = Place.ACTION
    declares_action = True
    ranges: ClassVar[Mapping[str, tuple[float, float]]] = {"llm_temperature": (0, 2)}

    type: ActionType | None = None
    """What performs the action; by default `LOCAL`, unless `web_service` or `mcp_tool` is set."""
    description: str = ""
    """Tells the model what the action is for; by default the docstring."""
    must_always: Sequence[str] = ()
    """Rules that the model is told. To enforce one, use a `Contract`."""
    exclude_from_llm: bool = False
    """Hides the action from the model. Code can still call it."""
    examples: Sequence[ToolExample] = ()
    """Sample calls, for the model."""
    knowledge: Sequence[str] = ()
    """The names of the knowledge sources whose passages the action is given."""
    web_service: WebService | None = None
    """The request that a `WEB_SERVICE` action makes."""
    mcp_tool: MCPTool | None = None
    """The server that an `MCP_TOOL` action stands for."""
    llm_temperature: float | None = None
    """Overrides the model's temperature for an `LLM` action."""

    def merged_with(self, inherited: Self) -> Self:
        """An override has a body of its own, so it does not inherit what performs the action."""
        merged = super().merged_with(inherited)
        for name in ("type", "knowledge", "examples", *_TYPE_OF_MEMBER):
            object.__setattr__(merged, name, getattr(self, name))
        return merged

    def declare(self, method: Callable[..., Any], site: Site) -> Action:
        """Return the action, with no stage yet but the validation of its arguments."""
        is_local = not (self.web_service or self.mcp_tool or self.type == ActionType.LLM)
        if not is_local and not is_written_on(method, ActionSpec):
            raise site.error(
                self, "is inherited and not LOCAL, so the override needs one of its own"
            )
        whole = signature_of(method, site)
        refuse_markers(whole, site, (ToolParam, LLMParam))
        supplied = _supplied(whole)
        own = [each for each in whole.parameters.values() if each.name not in supplied]
        signature = whole.replace(parameters=own)
        self._check_type(site, supplied.values(), own)
        signature = MCP_SIGNATURE if self.mcp_tool else signature
        unlisted = extracted(signature, site)
        parameters = Parameters(signature.parameters.values(), site, unlisted)
        lines = [
            self.description or inspect.getdoc(method),
            *(f"Always: {rule}" for rule in self.must_always),
            *(example.line(parameters, site) for example in self.examples),
        ]
        description = "\n".join(filter(None, lines))
        action = Action(site.method, site, method, signature, parameters, description)
        action.supplied = supplied
        action.is_hidden = self.exclude_from_llm
        if supplied:
            action.body = _method_call(action)
        return action

    def bind_role_action(self, action: Action, parts: Parts) -> None:
        """Give the action whatever performs it, and the knowledge that it draws on."""
        is_refined = ActionResult in action.supplied.values()
        returns = Any if is_refined else action.signature.return_annotation
        perform: Handler | None = None
        if self.web_service:
            perform = self.web_service.performer(action, returns)
        elif self.mcp_tool:
            perform = self.mcp_tool.performer(action, parts.resources)
        elif self.type == ActionType.LLM:
            model = parts.models.require(self, action.site, "type")
            perform = model_call(action, parts.prompt, model, returns, self.llm_temperature)
        if perform and action.delegate and not is_refined:
            raise action.site.error(self, "is not LOCAL, so there is no code to sandbox", "type")
        if perform:
            action.is_blocking = bool(self.web_service) or (is_refined and action.is_blocking)
            action.body = _method_call(action, perform) if is_refined else perform
        bind_extraction(action, parts.models)
        if self.knowledge:
            parts[Sources].ground(action, self.knowledge, self)

    def _check_type(self, site: Site, supplied: Any, own: Sequence[inspect.Parameter]) -> None:
        implied = ActionType.WEB_SERVICE if self.web_service else ActionType.LOCAL
        kind = ActionType(self.type or (ActionType.MCP_TOOL if self.mcp_tool else implied))
        for member, wanted in _TYPE_OF_MEMBER.items():
            if getattr(self, member) is not None and kind is not wanted:
                raise site.error(self, f"does nothing for a {kind.name} action", member)
            if kind is wanted and kind is not ActionType.LLM and getattr(self, member) is None:
                raise site.error(self, f"is required for a {kind.name} action", member)
        if kind is ActionType.LOCAL and ActionResult in supplied:
            raise site.error(self, "is LOCAL, so there is no ActionResult to take", "type")
        if kind is ActionType.MCP_TOOL and (own or self.examples):
            problem = "takes its parameters from the server; remove the parameters and examples"
            raise site.error(self, problem, "mcp_tool")
        if self.knowledge and kind is not ActionType.LLM and Grounding not in supplied:
            raise site.error(
                self, "needs an LLM action, or a parameter of type Grounding", "knowledge"
            )
        if Grounding in supplied and not self.knowledge:
            raise site.error(self, "is empty, so there is no Grounding to take", "knowledge")
        if self.exclude_from_llm and kind is not ActionType.LLM:
            for member in ("must_always", "examples"):
                if getattr(self, member):
                    site.warn(self, "reaches no model, since the action is excluded", member)


def _supplied(signature: inspect.Signature) -> dict[str, Any]:
    return {
        name: kind
        for name, parameter in signature.parameters.items()
        for kind in alternatives(parameter.annotation)
        if kind in _SUPPLIED
    }


def _method_call(action: Action, perform: Handler | None = None) -> Handler:
    """Return a body that calls the method with the parameters that the runtime supplies."""

    async def run(call: Call) -> Any:
        result = ActionResult(await perform(call)) if perform else None
        values = {ActionResult: result, Caller: call.caller, Grounding: Grounding(call.passages)}
        extra = {name: values[kind] for name, kind in action.supplied.items()}
        return await action.call_method(
            call, extra if action.server else {**call.arguments, **extra}
        )

    return run
