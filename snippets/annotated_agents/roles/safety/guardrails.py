"""`@InputGuardrail` and `@OutputGuardrail`: limits on the text that goes in and comes out."""

import copy
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import Any

import pydantic

from annotated_agents.core.annotation import Annotation, Site
from annotated_agents.core.errors import RefusalError
from annotated_agents.core.values import as_text, fields_of
from annotated_agents.roles.pipeline.action import Action
from annotated_agents.roles.pipeline.assembly import Assembly
from annotated_agents.roles.pipeline.binding import Place, RoleAnnotation
from annotated_agents.roles.pipeline.call import Call, Handler
from annotated_agents.roles.pipeline.order import Stage

_REMOVED = "[removed]"


class GuardrailError(RefusalError):
    """Text is too long, or holds something blocked. The message does not repeat it."""


class FailureAction(StrEnum):
    """What a guardrail does with text that breaks it."""

    REJECT = auto()
    TRUNCATE = auto()
    """Cuts text that is too long, and rejects what is blocked."""
    SANITIZE = auto()
    """Removes what is blocked, then cuts."""


@dataclass(frozen=True, kw_only=True)
class InputGuardrail(RoleAnnotation):
    """Checks each text in an action's arguments, at any depth, before the action runs."""

    places = Place.ROLE | Place.ACTION

    max_length: int = 0
    """The most characters in any one text; 0 is no limit."""
    block_patterns: Sequence[str] = ()
    """Regular expressions that may match nowhere."""
    on_failure: FailureAction = FailureAction.REJECT
    """Whether to refuse the call, or to mend the text."""

    def bind_action(self, action: Action, assembly: Assembly) -> None:
        """Add the stage."""
        rail = _TextFilter(
            _compiled(self, self.block_patterns, action.site), self.max_length, self.on_failure
        )

        def screen(arguments: Mapping[str, Any]) -> dict[str, Any]:
            return {name: rail.value(each, f"`{name}`") for name, each in arguments.items()}

        action.screens.append(screen)
        action.wrap(
            Stage.INPUT_GUARDRAIL,
            lambda call, proceed: proceed(call.with_arguments(screen(call.arguments))),
        )


@dataclass(frozen=True, kw_only=True)
class OutputGuardrail(RoleAnnotation):
    """Checks an action's result before anyone sees it."""

    places = Place.ROLE | Place.ACTION

    max_chars: int = 0
    """The most characters in the result, or in its JSON; 0 is no limit."""
    block_patterns: Sequence[str] = ()
    """Regular expressions that may match nowhere."""
    on_failure: FailureAction = FailureAction.REJECT
    """Whether to withhold the result, or to mend it. A result that is cut becomes text."""

    def bind_action(self, action: Action, assembly: Assembly) -> None:
        """Add the stage."""
        content = _TextFilter(_compiled(self, self.block_patterns, action.site), 0, self.on_failure)
        length = _TextFilter((), self.max_chars, self.on_failure)
        subject = f"the result of `{action.name}`"

        def screen(call: Call, proceed: Handler) -> Any:
            result = content.value(proceed(call), subject)
            if self.max_chars and len(text := as_text(result)) > self.max_chars:
                return length.text(text, subject)
            return result

        action.wrap(Stage.OUTPUT_GUARDRAIL, screen)


def _compiled(rail: Annotation, patterns: Sequence[str], site: Site) -> list[re.Pattern[str]]:
    try:
        return [re.compile(pattern) for pattern in patterns]
    except re.error as error:
        problem = f"`{error.pattern!s}` is not a regular expression: {error}"
        raise site.error(rail, problem, "block_patterns") from None


@dataclass(frozen=True)
class _TextFilter:
    patterns: Sequence[re.Pattern[str]]
    limit: int
    on_failure: FailureAction

    def value(self, value: Any, subject: str) -> Any:
        def leaf(each: Any) -> Any:
            if isinstance(each, str) and not isinstance(each, Enum):
                return each if (text := self.text(each, subject)) == each else text
            # What is not text cannot be mended, so it can only be refused.
            if each is not None and self.patterns:
                self._refuse_blocked(str(each), subject)
            if isinstance(each, bytes) and 0 < self.limit < len(each):
                raise GuardrailError(f"{subject} is longer than {self.limit} bytes")
            return each

        return _mapped(value, leaf)

    def text(self, text: str, subject: str) -> str:
        if 0 < self.limit < len(text) and self.on_failure == FailureAction.REJECT:
            raise GuardrailError(f"{subject} is longer than {self.limit} characters")
        if self.on_failure == FailureAction.SANITIZE:
            for pattern in self.patterns:
                text = pattern.sub(_REMOVED, text)
        else:
            self._refuse_blocked(text, subject)
        text = text[: self.limit or None]
        # Mending can make a match that was not there.
        for part in filter(None, text.split(_REMOVED)):
            self._refuse_blocked(part, subject)
        return text

    def _refuse_blocked(self, text: str, subject: str) -> None:
        if any(pattern.search(text) for pattern in self.patterns):
            raise GuardrailError(f"{subject} holds something that is blocked")


def _mapped(value: Any, leaf: Callable[[Any], Any]) -> Any:
    """Return `value` with `leaf` applied throughout. What does not change is not copied."""
    if isinstance(value, Iterator):  # Its text would show none of what it is about to yield.
        return _mapped(list(value), leaf)
    if isinstance(value, Mapping):
        before = list(value.items())
        after = _mapped(before, leaf)
        return value if after is before else dict(after)
    if isinstance(value, list | tuple | set | frozenset):
        items = [_mapped(each, leaf) for each in value]
        if all(new is old for new, old in zip(items, value, strict=True)):
            return value
        return getattr(value, "_make", type(value))(items)
    if (fields := fields_of(value)) is not None:
        return _changed(value, fields, _mapped(list(fields.values()), leaf))
    return leaf(value)


def _changed(record: Any, fields: dict[str, Any], values: list[Any]) -> Any:
    changes = {
        name: new for (name, old), new in zip(fields.items(), values, strict=True) if new is not old
    }
    if not changes:
        return record
    if isinstance(record, pydantic.BaseModel):
        return record.model_copy(update=changes)
    record = copy.copy(record)
    for name, value in changes.items():
        object.__setattr__(record, name, value)
    return record
