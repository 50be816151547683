"""A span around each model call, following OpenTelemetry's conventions for generative AI."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from opentelemetry import trace

from annotated_agents.core.errors import IncompleteAnswerError
from annotated_agents.models.messages import Message, Usage


async def traced(
    tracers: trace.TracerProvider | None,
    attributes: Mapping[str, Any],
    ask: Callable[[], Awaitable[Message]],
) -> Message:
    """Make a model call inside a span. The span holds no prompt, answer or error message."""
    with trace.get_tracer("annotated_agents", tracer_provider=tracers).start_as_current_span(
        f"chat {attributes.get('gen_ai.request.model', '')}".strip(),
        kind=trace.SpanKind.CLIENT,
        attributes={"gen_ai.operation.name": "chat", **attributes},
        record_exception=False,
        set_status_on_exception=False,
    ) as span:
        try:
            reply = await ask()
        except BaseException as error:
            span.set_attribute("error.type", type(error).__name__)
            span.set_status(trace.StatusCode.ERROR)
            if isinstance(error, IncompleteAnswerError):
                _describe(span, error.reason, error.usage)
            raise
        _describe(span, reply.finish_reason, reply.usage)
        return reply


def _describe(span: trace.Span, finish_reason: str, usage: Usage | None) -> None:
    if finish_reason:
        span.set_attribute("gen_ai.response.finish_reasons", [finish_reason])
    if usage:
        span.set_attribute("gen_ai.usage.input_tokens", usage.input_tokens)
        span.set_attribute("gen_ai.usage.output_tokens", usage.output_tokens)
