"""`@Idempotent`: a repeated call gets the first one's result."""

import threading
from collections import OrderedDict
from collections.abc import Hashable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from annotated_agents.core.clock import Clock
from annotated_agents.core.errors import ToolTimeoutError
from annotated_agents.core.execution import wait
from annotated_agents.core.fingerprints import fingerprint
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Call, Handler
from annotated_agents.pipeline.order import Stage
from annotated_agents.roles.binding.annotation import Place, RoleAnnotation


@dataclass(frozen=True, kw_only=True)
class Idempotent(RoleAnnotation):
    """Marks an action or a tool as safe to repeat, and answers a repeated call from a cache.

    Two calls are the same if they have the same caller and arguments. A failure is not cached.
    """

    places = Place.ROLE | Place.ACTION | Place.TOOL

    ttl_seconds: float = 3600
    """How long a result is kept."""
    key: Sequence[str] = ()
    """The parameters that make two calls the same; by default all."""

    def bind_action(self, action: Action, clock: Clock) -> None:
        """Add the stage."""
        for name in self.key:
            action.site.require_known(self, "key", name, action.signature.parameters, "a parameter")
        action.is_idempotent = action.lists_iterators = True
        action.wrap(Stage.IDEMPOTENCY, _Results(self, clock))


class _Results:
    def __init__(self, spec: Idempotent, clock: Clock) -> None:
        self._spec = spec
        self._clock = clock
        self._lock = threading.Lock()
        self._running: dict[Hashable, Future[bool]] = {}
        """Each completes when its call returns, with whether an attempt is still running."""
        self._kept: OrderedDict[Hashable, tuple[float, Any]] = OrderedDict()

    async def __call__(self, call: Call, proceed: Handler) -> Any:
        identifying = {name: call.arguments[name] for name in self._spec.key or call.arguments}
        key = (call.caller.id, fingerprint(identifying))
        mine: Future[bool] = Future()
        while True:
            with self._lock:
                self._forget_expired()
                if key in self._kept:
                    call.progress.substitute = "replayed"
                    return self._kept[key][1]
                if (first := self._running.setdefault(key, mine)) is mine:
                    break
            await wait(first)
            if first.result() and self._running.get(key) is first:
                problem = f"the same call of `{call.action}` timed out, and may still finish"
                raise ToolTimeoutError(problem)
        try:
            return self._keep(key, await proceed(call))
        finally:
            late = call.progress.after_overrun(lambda ended: self._finish_late(key, ended))
            if late is None:
                self._release(key)
            mine.set_result(late is not None)

    def _finish_late(self, key: Hashable, ended: Future[Any]) -> Any:
        try:
            return self._keep(key, ended.result())
        finally:
            self._release(key)

    def _keep(self, key: Hashable, result: Any) -> Any:
        with self._lock:
            self._kept[key] = (self._clock.now() + self._spec.ttl_seconds, result)
        return result

    def _release(self, key: Hashable) -> None:
        with self._lock:
            del self._running[key]

    def _forget_expired(self) -> None:
        now = self._clock.now()
        while self._kept and next(iter(self._kept.values()))[0] <= now:
            self._kept.popitem(last=False)
