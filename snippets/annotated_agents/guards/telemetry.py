"""`@Traced` and `@Metered`: spans and metrics, through the OpenTelemetry API."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from opentelemetry import metrics, trace

from annotated_agents.core.values import as_text
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.annotation import ActionAnnotation, Place
from annotated_agents.pipeline.call import Call, Handler, reporting
from annotated_agents.pipeline.order import Stage
from annotated_agents.pipeline.origin import Host

_LIBRARY = "annotated_agents"
_SECONDS = (0.001, 0.005, 0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


@dataclass(frozen=True, kw_only=True)
class Traced(ActionAnnotation):
    """Records each call of an action or a tool as an OpenTelemetry span."""

    places = Place.ROLE | Place.ACTION | Place.TOOL

    operation_name: str = ""
    """The name of the span; by default the role's class and the action."""
    include_args: bool = False
    """Records each argument as `agent.argument.<name>`, with its secrets hidden."""

    def bind_action(self, action: Action) -> None:
        """Add the stage."""
        name = self.operation_name or str(action.site)

        async def traced(call: Call, proceed: Handler) -> Any:
            host = call.origin.host
            tracer = trace.get_tracer(_LIBRARY, tracer_provider=host.tracers)
            attributes = {"agent.name": host.name, "agent.action": call.action}
            if self.include_args and isinstance(shown := action.mask.data(call.arguments), dict):
                attributes |= {
                    f"agent.argument.{key}": as_text(each) for key, each in shown.items()
                }

            def report(_result: Any, error: BaseException | None) -> None:
                span.set_attribute("agent.outcome", call.outcome(error))
                if error is not None:
                    problem = action.mask.error(error, call.arguments)
                    span.set_attribute("error.type", type(error).__name__)
                    span.set_status(trace.StatusCode.ERROR, problem)

            # The SDK would record the error's own message and traceback, unmasked.
            with tracer.start_as_current_span(
                name, attributes=attributes, record_exception=False, set_status_on_exception=False
            ) as span:
                return await reporting(call, proceed, report)

        action.wrap(Stage.TRACE, traced)


@dataclass(frozen=True, kw_only=True)
class Metered(ActionAnnotation):
    """Counts and times the calls of an action or a tool, as OpenTelemetry metrics."""

    places = Place.ROLE | Place.ACTION | Place.TOOL

    name: str = "agent.action"
    """The counter is `<name>.calls`, and the histogram of seconds is `<name>.duration`."""
    attributes: Mapping[str, str] = field(default_factory=dict)
    """The attributes that are added to each measurement."""

    def bind_action(self, action: Action) -> None:
        """Add the stage."""

        async def metered(call: Call, proceed: Handler) -> Any:
            host, clock = call.origin.host, call.origin.host.clock
            calls, durations = host.instruments.get(self.name) or self._instruments(host)
            fixed = {**self.attributes, "agent.name": host.name, "agent.action": action.name}
            began = clock.now()

            def report(_result: Any, error: BaseException | None) -> None:
                attributes = {**fixed, "agent.outcome": call.outcome(error)}
                calls.add(1, attributes)
                durations.record(clock.now() - began, attributes)

            return await reporting(call, proceed, report)

        action.wrap(Stage.METRICS, metered)

    def _instruments(self, host: Host) -> tuple[metrics.Counter, metrics.Histogram]:
        meter = metrics.get_meter(_LIBRARY, meter_provider=host.meters)
        host.instruments[self.name] = created = (
            meter.create_counter(f"{self.name}.calls", unit="{call}"),
            meter.create_histogram(
                f"{self.name}.duration", unit="s", explicit_bucket_boundaries_advisory=_SECONDS
            ),
        )
        return created
