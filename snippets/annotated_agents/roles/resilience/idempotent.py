"""`@Idempotent`: a repeated call gets the first one's result."""

import threading
from collections import OrderedDict
from collections.abc import Hashable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from annotated_agents.core.clock import Clock
from annotated_agents.core.values import fingerprint
from annotated_agents.roles.pipeline.action import Action
from annotated_agents.roles.pipeline.assembly import Assembly
from annotated_agents.roles.pipeline.binding import Place, RoleAnnotation
from annotated_agents.roles.pipeline.call import Call, Handler
from annotated_agents.roles.pipeline.order import Stage


@dataclass(frozen=True, kw_only=True)
class Idempotent(RoleAnnotation):
    """Runs an action once for one caller and one set of arguments. A failure is not kept."""

    places = Place.ROLE | Place.ACTION

    ttl_seconds: float = 3600
    """How long a result is kept."""
    key: Sequence[str] = ()
    """The parameters that make two calls the same; by default all."""

    def bind_action(self, action: Action, assembly: Assembly) -> None:
        """Add the stage."""
        for name in self.key:
            action.site.require_known(self, "key", name, action.signature.parameters, "a parameter")
        action.wrap(Stage.IDEMPOTENCY, _Results(self, assembly.clock))


class _Results:
    def __init__(self, spec: Idempotent, clock: Clock) -> None:
        self._spec = spec
        self._clock = clock
        self._lock = threading.Lock()
        self._running: dict[Hashable, Future[None]] = {}
        self._kept: OrderedDict[Hashable, tuple[float, Any]] = OrderedDict()

    def __call__(self, call: Call, proceed: Handler) -> Any:
        identifying = {name: call.arguments[name] for name in self._spec.key or call.arguments}
        key = (call.caller.id, fingerprint(identifying))
        mine: Future[None] = Future()
        while True:
            with self._lock:
                self._forget_expired()
                if key in self._kept:
                    call.detours.append("replayed")
                    return self._kept[key][1]
                if (first := self._running.setdefault(key, mine)) is mine:
                    break
            first.result()
        try:
            result = proceed(call)
            with self._lock:
                self._kept[key] = (self._clock.now() + self._spec.ttl_seconds, result)
            return result
        finally:
            with self._lock:
                del self._running[key]
            mine.set_result(None)

    def _forget_expired(self) -> None:
        now = self._clock.now()
        while self._kept and next(iter(self._kept.values()))[0] <= now:
            self._kept.popitem(last=False)
