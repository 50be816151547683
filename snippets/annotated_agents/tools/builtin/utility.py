"""What a model is bad at: sums, dates and counting."""

from datetime import UTC, date, datetime
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from annotated_agents.core.expressions import Expression
from annotated_agents.tools.parameters import ToolParam
from annotated_agents.tools.tool import Tool


class UtilityTools:
    """Small tools that need no key and no network."""

    @Tool(description="Evaluate arithmetic, such as `round(19.99 * 1.2, 2)`")
    def calculate(self, expression: str) -> Any:
        """Return the value of an expression."""
        return Expression(expression, known=()).evaluate({})

    @Tool(description="Give the current date and time")
    def current_time(
        self, timezone: Annotated[str, ToolParam(description="Such as Europe/Oslo")] = "UTC"
    ) -> str:
        """Return the time in ISO 8601."""
        zone = UTC if timezone == "UTC" else ZoneInfo(timezone)
        return datetime.now(zone).isoformat(timespec="seconds")

    @Tool(description="Count the days from one date to another")
    def days_between(self, start: date, end: date) -> int:
        """Return the days, which are negative if `end` is the earlier."""
        return (end - start).days

    @Tool(description="Count the characters, words and lines of a text")
    def count_text(self, text: str) -> dict[str, int]:
        """Return the three counts."""
        return {
            "characters": len(text),
            "words": len(text.split()),
            "lines": len(text.splitlines()),
        }
