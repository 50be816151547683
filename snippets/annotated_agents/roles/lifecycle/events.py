"""`@EventHandler` and `@EventEmitter`: tell methods of what has happened."""

import contextvars
import difflib
import logging
import math
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, ClassVar

from annotated_agents.core.annotation import Site
from annotated_agents.core.execution import Runner, invoke, shielded
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Call, Handler, notifying, report_overrun
from annotated_agents.pipeline.mask import Mask
from annotated_agents.pipeline.order import Stage
from annotated_agents.roles.binding.annotation import Place, RoleAnnotation
from annotated_agents.roles.binding.parts import Parts
from annotated_agents.roles.coordination.groups import Memberships
from annotated_agents.roles.lifecycle.hooks import method_taking

MAX_DEPTH = 10
_BUILT_IN = (
    "run_start",
    "run_end",
    "action_start",
    "action_end",
    "tool_call",
    "channel_connect",
    "channel_message",
    "channel_disconnect",
)
_log = logging.getLogger("annotated_agents")
_depth = contextvars.ContextVar("event_depth", default=0)


@dataclass(frozen=True)
class Event:
    """Something that has happened to an agent."""

    name: str
    """The name of the event, such as `action_end`."""
    agent: str
    """The name of the agent that it happened to."""
    details: Mapping[str, Any]
    """The event's data, which depends on its name."""


@dataclass(frozen=True)
class EventHandler(RoleAnnotation):
    """Calls a method of a role or an agent with each `Event`. Its errors are logged, not raised."""

    places = Place.METHOD
    repeatable = True
    identified_by = ("event",)
    ranges: ClassVar[Mapping[str, tuple[float, float]]] = {"priority": (-math.inf, math.inf)}

    event: str = "*"
    """The name of the event, in which `*` stands for anything."""
    _: KW_ONLY
    priority: int = 0
    """Of several handlers, the one with the highest priority is called first."""

    def bind(self, site: Site, parts: Parts) -> None:
        """Add the handler."""
        close = difflib.get_close_matches(self.event.strip("*"), _BUILT_IN, n=1, cutoff=0.9)
        if self.event not in _BUILT_IN and close and not fnmatchcase(close[0], self.event):
            site.warn(self, f"names `{self.event}`; did you mean `{close[0]}`?", "event")
        parts[EventBus].listen(self, site, method_taking(1, self, site))


@dataclass(frozen=True)
class EventEmitter(RoleAnnotation):
    """Emits an event with an action's arguments and result each time its method succeeds."""

    places = Place.ACTION
    repeatable = True
    identified_by = None

    event: str = ""
    """The name of the event; by default the action's."""
    _: KW_ONLY
    group: str = ""
    """One of the agent's groups, whose other members also receive the event."""

    def bind_role_action(self, action: Action, parts: Parts) -> None:
        """Add the stage."""
        events, memberships = parts[EventBus], parts[Memberships]
        if self.group:
            action.site.require_known(self, "group", self.group, memberships.weights, "its group")

        async def announce(call: Call, result: Any) -> None:
            details = action.mask.data({"arguments": call.arguments, "result": result})
            event = Event(self.event or action.name, events.agent_name, details)
            members = memberships.members(self.group) if self.group else ()
            for audience in dict.fromkeys([events, *(each.events for each in members)]):
                await audience.deliver(event)

        async def emit(call: Call, proceed: Handler) -> Any:
            def announce_late(result: Any, error: BaseException | None) -> None:
                if error is None:
                    events.runner.run_detached(announce(call, result))

            try:
                result = await proceed(call)
            finally:
                report_overrun(call.progress, announce_late)
            if call.outcome(None) == "ok":
                await shielded(partial(announce, call, result))
            return result

        action.wrap(Stage.EMITTER, emit)


class EventBus:
    """The handlers of one agent."""

    def __init__(self, agent_name: str, actions: Mapping[str, Action], runner: Runner) -> None:
        self.agent_name, self.runner = agent_name, runner
        self._actions = actions
        self._handlers: list[tuple[EventHandler, Site, Callable[[Event], Any]]] = []

    def listen(self, handler: EventHandler, site: Site, method: Callable[[Event], Any]) -> None:
        """Add a handler. Actions are watched only once there is one."""
        if not self._handlers:
            for action in self._actions.values():
                action.wrap(Stage.EVENTS, partial(self._watch, action))
        self._handlers.append((handler, site, method))
        self._handlers.sort(key=lambda entry: -entry[0].priority)

    async def publish(self, name: str, /, **details: Any) -> None:
        """Tell the handlers of something that has happened to this agent."""
        await self.deliver(Event(name, self.agent_name, details))

    async def deliver(self, event: Event) -> None:
        """Call the handlers of an event, which may have come from another agent."""
        if _depth.get() >= MAX_DEPTH:
            problem = "the event `%s` is dropped, because handlers have emitted events %d deep"
            _log.error(problem, event.name, MAX_DEPTH)
            return
        token = _depth.set(_depth.get() + 1)
        try:
            for handler, site, method in self._handlers:
                if fnmatchcase(event.name, handler.event):
                    try:
                        await self.runner.run_nested(invoke(method, event))
                    except Exception as error:
                        problem = Mask().error(error, event.details)
                        _log.error("%s failed on `%s`: %s", site, event.name, problem)
        finally:
            _depth.reset(token)

    async def _watch(self, action: Action, call: Call, proceed: Handler) -> Any:
        async def notify(_result: Any, error: BaseException | None) -> None:
            details = {"error": action.mask.error(error, call.arguments)} if error else {}
            outcome = call.outcome(error)
            await self.publish("action_end", action=call.action, outcome=outcome, **details)

        shown = action.mask.data(call.arguments)
        await self.publish("action_start", action=call.action, arguments=shown)
        return await notifying(call, proceed, notify)
