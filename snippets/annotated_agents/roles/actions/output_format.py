"""`@OutputFormatSpec`: an answer that is JSON of a known shape."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from annotated_agents.core.annotation import Site
from annotated_agents.core.errors import FormatError
from annotated_agents.core.values import as_json
from annotated_agents.models.shapes import Shape
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Call, Handler
from annotated_agents.pipeline.order import Stage
from annotated_agents.roles.binding.annotation import Place, RoleAnnotation, is_on_role
from annotated_agents.roles.binding.parts import Parts


@dataclass(frozen=True, kw_only=True)
class OutputFormatSpec(RoleAnnotation):
    """Makes an agent's answer, or an action's result, JSON text that has been validated."""

    places = Place.AGENT | Place.ROLE | Place.ACTION

    schema: Any = None
    """The type or JSON Schema to match. The model is shown it, and may correct itself once."""
    pretty_print: bool = False
    """Indents the JSON."""

    def bind(self, site: Site, parts: Parts) -> None:
        """On an agent, shape the answers of `chat`."""
        if not is_on_role(site):
            parts.chat.answer_shape, parts.chat.format_answer = self._shape(site), self._writer()

    def bind_action(self, action: Action) -> None:
        """Shape an action's result."""
        shape, write = self._shape(action.site), self._writer()
        if self.schema is not None:
            action.shape = shape

        def text_of(result: Any) -> str:
            try:
                return write(
                    shape.parse(result) if isinstance(result, str) else shape.validate(result)
                )
            except FormatError as error:
                raise FormatError(f"the result of `{action.name}` does not fit: {error}") from None

        async def formatted(call: Call, proceed: Handler) -> str:
            try:
                result = await proceed(call)
            finally:
                call.progress.after_overrun(lambda ended: text_of(ended.result()))
            # A stored text was formatted once, and a guardrail may then have cut or cleaned it.
            if call.progress.substitute == "replayed" and isinstance(result, str):
                return result
            return text_of(result)

        action.lists_iterators = True
        action.wrap(Stage.OUTPUT_FORMAT, formatted)

    def _shape(self, site: Site) -> Shape:
        if isinstance(self.schema, str):
            raise site.error(self, "must be a type or a mapping, not text", "schema")
        kind = Any if self.schema is None else self.schema
        return Shape(kind, f"{site}: @OutputFormatSpec.schema")

    def _writer(self) -> Callable[[Any], str]:
        return lambda value: as_json(value, indent=2 if self.pretty_print else None)
