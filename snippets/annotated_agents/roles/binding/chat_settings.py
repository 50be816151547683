"""What the annotations on an agent's class require of its questions and answers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from annotated_agents.models.shapes import Shape


@dataclass
class ChatSettings:
    """The format and the guardrails of `Agent.chat`."""

    answer_shape: Shape | None = None
    format_answer: Callable[[Any], str] = str
    check_question: Callable[[str], str] | None = None
    """Returns the question that may go to the model, or raises."""
    check_answer: Callable[[str], str] | None = None
    """Returns the answer that may go to the caller, or raises."""
