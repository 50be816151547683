"""What the annotations on an agent's class require of its questions and answers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from annotated_agents.guards.guardrails import OutputCheck
from annotated_agents.models.shapes import Shape


@dataclass
class ChatSettings:
    """The format and the guardrails of `Agent.chat`."""

    answer_shape: Shape | None = None
    format_answer: Callable[[Any], str] = str
    question_checks: list[Callable[[str], str]] = field(default_factory=list)
    """Each returns the question that may go to the model, or raises."""
    answer_checks: list[OutputCheck] = field(default_factory=list)
