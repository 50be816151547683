"""`@EventHandler` and `@EventEmitter`: tell methods of what has happened."""

import contextvars
import difflib
import logging
import math
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from fnmatch import fnmatchcase
from typing import Any, ClassVar

from annotated_agents.core.annotation import Site
from annotated_agents.core.calling import resolved
from annotated_agents.roles.coordination.groups import Memberships
from annotated_agents.roles.lifecycle.hooks import method_taking
from annotated_agents.roles.pipeline.action import Action
from annotated_agents.roles.pipeline.assembly import Assembly
from annotated_agents.roles.pipeline.binding import Place, RoleAnnotation
from annotated_agents.roles.pipeline.call import Call, Handler, reporting
from annotated_agents.roles.pipeline.order import Stage

MAX_DEPTH = 10
_BUILT_IN = ("run_start", "run_end", "action_start", "action_end", "tool_call")
_log = logging.getLogger("annotated_agents")
_depth = contextvars.ContextVar("event_depth", default=0)


@dataclass(frozen=True)
class Event:
    """Something that has happened."""

    name: str
    agent: str
    """The name of the agent that it happened to."""
    details: Mapping[str, Any]


@dataclass(frozen=True)
class EventHandler(RoleAnnotation):
    """Calls a method of a role or an agent with each `Event`. Its errors are logged, not raised."""

    places = Place.METHOD
    repeatable = True
    ranges: ClassVar[Mapping[str, tuple[float, float]]] = {"priority": (-math.inf, math.inf)}

    event: str = "*"
    """The name of the event, in which `*` stands for anything."""
    _: KW_ONLY
    priority: int = 0
    """Of several handlers, the highest is called first."""

    def bind(self, assembly: Assembly, site: Site) -> None:
        """Add the handler."""
        if (
            self.event not in _BUILT_IN
            and (
                close := difflib.get_close_matches(
                    self.event.strip("*"), _BUILT_IN, n=1, cutoff=0.9
                )
            )
            and not fnmatchcase(close[0], self.event)
        ):
            site.warn(self, f"names `{self.event}`; did you mean `{close[0]}`?", "event")
        EventBus.of(assembly).listen(self, site, method_taking(1, self, site))


@dataclass(frozen=True)
class EventEmitter(RoleAnnotation):
    """Emits an event with the masked arguments and result, each time the action itself succeeds."""

    places = Place.ACTION
    repeatable = True

    event: str = ""
    """The name of the event; by default the action's."""
    _: KW_ONLY
    group: str = ""
    """One of the agent's groups, whose other members hear it too."""

    def bind_action(self, action: Action, assembly: Assembly) -> None:
        """Add the stage."""
        events, memberships = EventBus.of(assembly), assembly.provide(Memberships)
        if self.group:
            action.site.require_known(self, "group", self.group, memberships.names, "its group")

        def emit(call: Call, proceed: Handler) -> Any:
            result = proceed(call)
            if call.outcome(None) == "ok":
                details = action.mask.data({"arguments": call.arguments, "result": result})
                event = Event(self.event or action.name, assembly.name, details)
                members = memberships.members(self.group) if self.group else ()
                others = (EventBus.of(each.assembly) for each in members)
                for audience in dict.fromkeys([events, *others]):
                    audience.deliver(event)
            return result

        action.wrap(Stage.EMITTER, emit)


class EventBus:
    """The handlers of one agent."""

    def __init__(self, assembly: Assembly) -> None:
        self._assembly = assembly
        self._handlers: list[tuple[EventHandler, Site, Callable[[Event], Any]]] = []

    @classmethod
    def of(cls, assembly: Assembly) -> "EventBus":
        """Return an agent's."""
        return assembly.provide(cls, lambda: cls(assembly))

    def listen(self, handler: EventHandler, site: Site, method: Callable[[Event], Any]) -> None:
        """Add a handler. Actions are watched only once there is one."""
        if not self._handlers:
            for action in self._assembly.actions.values():
                self._watch(action)
        self._handlers.append((handler, site, method))
        self._handlers.sort(key=lambda entry: -entry[0].priority)

    def publish(self, name: str, /, **details: Any) -> None:
        """Tell the handlers of something that has happened to this agent."""
        self.deliver(Event(name, self._assembly.name, details))

    def deliver(self, event: Event) -> None:
        """Call the handlers of an event."""
        if _depth.get() >= MAX_DEPTH:
            _log.error(
                "`%s` is dropped: handlers set one another off %d deep", event.name, MAX_DEPTH
            )
            return
        token = _depth.set(_depth.get() + 1)
        try:
            for handler, site, method in self._handlers:
                if fnmatchcase(event.name, handler.event):
                    try:
                        resolved(method(event))
                    except Exception:
                        _log.exception("%s failed on `%s`", site, event.name)
        finally:
            _depth.reset(token)

    def _watch(self, action: Action) -> None:
        def report(call: Call, _result: Any, error: BaseException | None) -> None:
            details = {"error": action.mask.error(error, call.arguments)} if error else {}
            self.publish("action_end", action=call.action, outcome=call.outcome(error), **details)

        def announce(call: Call, proceed: Handler) -> Any:
            shown = action.mask.data(call.arguments)
            self.publish("action_start", action=call.action, arguments=shown)
            return reporting(call, proceed, report)

        action.wrap(Stage.EVENTS, announce)
