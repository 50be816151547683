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
from annotated_agents.core.errors import AgentError, RefusalError
from annotated_agents.core.values import as_text, fields_of
from annotated_agents.guards.guard import Guard
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.annotation import Place
from annotated_agents.pipeline.call import Call, Handler
from annotated_agents.pipeline.mask import REMOVED
from annotated_agents.pipeline.order import Stage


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
class InputGuardrail(Guard):
    """Checks every text in the arguments of an action or a tool, or an agent's questions."""

    places = Place.AGENT | Place.ROLE | Place.ACTION | Place.TOOL
    identified_by = None

    max_length: int = 0
    """The most characters in any one text; 0 is no limit."""
    block_patterns: Sequence[str] = ()
    """Regular expressions that must not match anywhere in the text."""
    on_failure: FailureAction = FailureAction.REJECT
    """Whether to refuse the call, or to shorten or clean the text."""

    def bind_action(self, action: Action) -> None:
        """Add the stage."""
        rail = self._filter(action.site)

        def checked(arguments: Mapping[str, Any]) -> dict[str, Any]:
            return {name: rail.value(each, f"`{name}`") for name, each in arguments.items()}

        async def check(call: Call, proceed: Handler) -> Any:
            return await proceed(call.with_arguments(checked(call.arguments)))

        action.mask.blocked += rail.patterns
        action.input_checks.append(checked)
        action.lists_iterators = True
        action.wrap(Stage.INPUT_GUARDRAIL, check)

    def _filter(self, site: Site) -> "_TextFilter":
        patterns = _compiled(self, self.block_patterns, site)
        return _TextFilter(patterns, self.max_length, self.on_failure)


@dataclass(frozen=True, kw_only=True)
class OutputGuardrail(Guard):
    """Checks the result of an action or a tool, or an agent's answers, before anyone sees it."""

    places = Place.AGENT | Place.ROLE | Place.ACTION | Place.TOOL
    identified_by = None

    max_chars: int = 0
    """The most characters in the result, or in its JSON; 0 is no limit."""
    block_patterns: Sequence[str] = ()
    """Regular expressions that must not match anywhere in the result."""
    on_failure: FailureAction = FailureAction.REJECT
    """Whether to withhold the result, or to shorten or clean it. A shortened result is text."""

    def bind_action(self, action: Action) -> None:
        """Add the stage."""
        rail = OutputCheck(self, action.site, f"the result of `{action.name}`")

        async def check(call: Call, proceed: Handler) -> Any:
            try:
                result = await proceed(call)
            except Exception as error:
                if call.outcome(error) == "refused" or (safe := rail.error(error)) is error:
                    raise
                withheld = safe
            else:
                return rail.result(result)
            finally:
                call.progress.after_overrun(lambda ended: rail.result(ended.result()))
            raise withheld  # Raised out here, so that the original is not chained to it.

        action.mask.blocked_in_errors += rail.patterns
        action.lists_iterators = True
        action.wrap(Stage.OUTPUT_GUARDRAIL, check)


def question_check(rail: InputGuardrail, site: Site) -> Callable[[str], str]:
    """Return the function that gives back the question which may go to the model, or raises."""
    return partial(rail._filter(site).text, subject="the question")


class OutputCheck:
    """An `OutputGuardrail` for the results, or the answers, of one place."""

    def __init__(self, rail: OutputGuardrail, site: Site, subject: str) -> None:
        self.patterns = _compiled(rail, rail.block_patterns, site)
        self._subject, self._max_chars = subject, rail.max_chars
        self._content = _TextFilter(self.patterns, 0, rail.on_failure)
        self._length = _TextFilter((), rail.max_chars, rail.on_failure)

    def result(self, result: Any) -> Any:
        """Return the result that may be shown, or raise."""
        result = self._content.value(result, self._subject)
        if self._max_chars and len(text := as_text(result)) > self._max_chars:
            return self._length.text(text, self._subject)
        return result

    def text(self, text: str) -> str:
        """Return as much of some text as may be shown, which may be none."""
        try:
            return str(self.result(text))
        except GuardrailError:
            return ""

    def error(self, error: Exception) -> Exception:
        """Return an error whose text may be shown. It is the same one, if its text can be set."""
        causes = (error.__cause__, None if error.__suppress_context__ else error.__context__)
        if any(each.search(str(cause)) for each in self.patterns for cause in causes if cause):
            error.__cause__ = error.__context__ = None
        is_ours = isinstance(error, AgentError)  # The limit is not meant for our own messages.
        if is_ours and not any(each.search(str(error)) for each in self.patterns):
            return error
        if (allowed := self.text(str(error))) == str(error):
            return error
        error.args = (allowed or "the message is withheld by a guardrail",)
        if str(error) in (error.args[0], repr(error.args[0])):
            return error
        return GuardrailError(f"the call failed with {type(error).__name__}: {error.args[0]}")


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
                text = pattern.sub(REMOVED, text)
        else:
            self._refuse_blocked(text, subject)
        text = text[: self.limit or None]
        # Cleaning can make a match that was not there.
        for part in filter(None, text.split(REMOVED)):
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
