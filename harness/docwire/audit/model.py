"""The values that pass between the audit's steps."""

import ast
from dataclasses import dataclass
from typing import NamedTuple

from docwire.analysis.index import Unreadable
from docwire.analysis.scopes import Scope
from docwire.findings import Location


@dataclass(frozen=True, slots=True)
class Option:
    """A defaulted or keyword-only parameter, or a defaulted field, of a public symbol."""

    path: str
    """The symbol's shortest public path."""
    symbol: Scope
    name: str
    scope: Scope
    """The function that has the parameter, or the class that declares the field."""
    node: ast.arg | ast.AnnAssign | ast.Assign
    default: ast.expr | None


class Fault(NamedTuple):
    """What a rule has found."""

    rule: str
    option: Option
    lost_at: ast.AST
    what_happens: str
    """A clause about the option, in which `{where}` stands for the place of `lost_at`."""
    fix: str


@dataclass(frozen=True, order=True, slots=True)
class Alarm:
    """One finding of the audit."""

    where: Location
    """The `path` and `line` of the option."""
    rule: str
    """The name of the rule, such as `never-read`."""
    symbol: str
    """The shortest public path of the function or class."""
    member: str
    """The name of the option."""
    message: str
    """What happens to the option's value, and where."""
    fix: str
    """What to do about it."""


class Report(NamedTuple):
    """The result of an audit."""

    alarms: list[Alarm]
    """The findings, in the order of their files and lines."""
    unreadable: list[Unreadable]
    """The `path`, `line` and `reason` of each file that does not parse."""
    options: int
    """How many public options were looked at."""
    needed: frozenset[str]
    """The exemptions that silenced an alarm."""
