"""`@InputGuardrail` and `@OutputGuardrail`: limits on the text that goes in and comes out."""

import copy
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from functools import partial
from typing import Any

import pydantic

from annotated_agents.core.annotation import Annotation, Site
from annotated_agents.core.errors import RefusalError
from annotated_agents.core.values import as_text, fields_of
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Call, Handler
from annotated_agents.pipeline.order import Stage
from annotated_agents.roles.binding.annotation import Place, RoleAnnotation, is_on_role
from annotated_agents.roles.binding.chat_settings import ChatSettings

_REMOVED = "[removed]"


class GuardrailError(RefusalError):
    """A text is too long, or matches a blocked pattern. The message does not quote the text."""


class FailureAction(StrEnum):
    """What a guardrail does with text that breaks it."""

    REJECT = auto()
    """Raises `GuardrailError`."""
    TRUNCATE = auto()
    """Cuts text that is too long, and rejects text that is blocked."""
    SANITIZE = auto()
    """Replaces what is blocked with `[removed]`, and then cuts text that is too long."""


@dataclass(frozen=True, kw_only=True)
class InputGuardrail(RoleAnnotation):
    """Checks every text in the arguments of an action or a tool, or an agent's questions."""

    places = Place.AGENT | Place.ROLE | Place.ACTION | Place.TOOL

    max_length: int = 0
    """The most characters in any one text; 0 is no limit."""
    block_patterns: Sequence[str] = ()
    """Regular expressions that must not match anywhere in the text."""
    on_failure: FailureAction = FailureAction.REJECT
    """Whether to refuse the call, or to shorten or clean the text."""

    def bind(self, site: Site, chat: ChatSettings) -> None:
        """On an agent, check each question."""
        if not is_on_role(site):
            chat.check_question = partial(self._filter(site).text, subject="the question")

    def bind_action(self, action: Action) -> None:
        """Add the stage."""
        rail = self._filter(action.site)

        def checked(arguments: Mapping[str, Any]) -> dict[str, Any]:
            return {name: rail.value(each, f"`{name}`") for name, each in arguments.items()}

        async def check(call: Call, proceed: Handler) -> Any:
            return await proceed(call.with_arguments(checked(call.arguments)))

        action.input_checks.append(checked)
        action.lists_iterators = True
        action.wrap(Stage.INPUT_GUARDRAIL, check)

    def _filter(self, site: Site) -> "_TextFilter":
        patterns = _compiled(self, self.block_patterns, site)
        return _TextFilter(patterns, self.max_length, self.on_failure)


@dataclass(frozen=True, kw_only=True)
class OutputGuardrail(RoleAnnotation):
    """Checks the result of an action or a tool, or an agent's answers, before anyone sees it."""

    places = Place.AGENT | Place.ROLE | Place.ACTION | Place.TOOL

    max_chars: int = 0
    """The most characters in the result, or in its JSON; 0 is no limit."""
    block_patterns: Sequence[str] = ()
    """Regular expressions that must not match anywhere in the result."""
    on_failure: FailureAction = FailureAction.REJECT
    """Whether to withhold the result, or to shorten or clean it. A shortened result is text."""

    def bind(self, site: Site, chat: ChatSettings) -> None:
        """On an agent, check each answer."""
        if not is_on_role(site):
            chat.check_answer = self._checker(site, "the answer")

    def bind_action(self, action: Action) -> None:
        """Add the stage."""
        checked = self._checker(action.site, f"the result of `{action.name}`")

        async def check(call: Call, proceed: Handler) -> Any:
            try:
                return checked(await proceed(call))
            finally:
                call.progress.after_overrun(lambda ended: checked(ended.result()))

        action.lists_iterators = True
        action.wrap(Stage.OUTPUT_GUARDRAIL, check)

    def _checker(self, site: Site, subject: str) -> Callable[[Any], Any]:
        content = _TextFilter(_compiled(self, self.block_patterns, site), 0, self.on_failure)
        length = _TextFilter((), self.max_chars, self.on_failure)

        def checked(result: Any) -> Any:
            result = content.value(result, subject)
            if self.max_chars and len(text := as_text(result)) > self.max_chars:
                return length.text(text, subject)
            return result

        return checked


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
            # What is not text cannot be cleaned, so it can only be refused.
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
        # Cleaning can make a match that was not there.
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
