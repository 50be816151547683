"""Tools for what a model is bad at: arithmetic, dates and counting."""

import ast
from datetime import UTC, date, datetime
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from annotated_agents.core.errors import ArgumentError
from annotated_agents.core.expressions import Expression
from annotated_agents.pipeline.parameters import ToolParam
from annotated_agents.tools.tool import Tool


class UtilityTools:
    """Small tools that need no key and no network."""

    @Tool(description="Evaluate arithmetic, such as `round(19.99 * 1.2, 2)`")
    def calculate(self, expression: str) -> Any:
        """Return the value of an expression. A model writes it, so it is kept from taking long."""
        parsed = Expression(expression, known=())
        for node in ast.walk(parsed.tree):
            match node:
                case (
                    ast.Constant(str() | bytes())
                    | ast.ListComp()
                    | ast.GeneratorExp()
                    | ast.DictComp()
                ):
                    raise ArgumentError("only numbers can be calculated")
                case ast.Call(ast.Name("round"), [_, digits]) if not isinstance(
                    digits, ast.Constant
                ):
                    raise ArgumentError("`round` takes a plain number of digits")
                case ast.BinOp(base, ast.Pow()):
                    # A float overflows at once, where an integer would grow for minutes.
                    node.left = ast.Call(ast.Name("float", ast.Load()), [base], [])
        return parsed.evaluate({})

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
