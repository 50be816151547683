"""The values that pass between the audit's steps."""

import ast
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from docwire.analysis import Reach, Scope, Signature, Unreadable
from docwire.findings import Location
from docwire.options.frameworks.model import Declaration


@dataclass(frozen=True, slots=True)
class Option:
    """A defaulted or keyword-only parameter, or a defaulted field, of a public symbol."""

    path: str
    """The symbol's shortest public path."""
    symbol: Scope
    name: str
    scope: Scope
    """The function that has the parameter, or the class that declares the field."""
    node: ast.arg | ast.stmt | ast.expr
    default: ast.expr | None
    is_public: bool = True
    """False for a variable that stands in, because no public option is seen to set it."""
    declaration: Declaration | None = None
    """What declares it, if it is a flag, an environment variable or a key."""


class Omission(NamedTuple):
    """A call that leaves out an argument, although its function has a value of that name."""

    function: Scope
    call: ast.Call
    callee: str
    keyword: str
    value: str
    """The code for the value, such as `timeout` or `self._timeout`."""
    passed: dict[str, ast.expr]
    signature: Signature | None
    """None if only another call shows that the callee takes the keyword."""
    neighbours: int = 0
    """How many values from the same source the call passes under their own names."""
    others: int = 0
    """How many more of them it leaves out."""
    has_twin: bool = False
    """Whether the function passes the value in another call to the same callee."""
    is_guessed: bool = False
    """Whether the callee was found by its name alone."""

    @property
    def fix(self) -> str:
        """How to pass the value."""
        if self.keyword in self.passed:
            return f"pass `{self.value}` in place of `{ast.unparse(self.passed[self.keyword])}`"
        return f"pass `{self.keyword}={self.value}` to `{self.callee}`"


class Loss(NamedTuple):
    """A place where a rule sees the value of an option get lost."""

    option: Option
    scope: Scope
    """The function, or the class, that drops the value."""
    name: str
    """What the value is called there."""
    node: ast.AST
    what_happens: str
    """A clause about the option, in which `{where}` stands for the place of `node`."""
    fix: str
    omission: Omission | None = None
    """The call that should have got the value, if there is one."""
    reach: Reach | None = None
    """All that the value reaches, if it is used nowhere."""


class Confidence(StrEnum):
    """How far a finding can be trusted."""

    LIKELY = "likely"
    """Nothing gives a reason to doubt it."""
    POSSIBLE = "possible"
    """At least one doubt applies."""
    HIDDEN = "hidden"
    """The option promises nothing. Only an explanation shows such a finding."""


class Excerpt(NamedTuple):
    """A line of code, and the columns of it that matter."""

    text: str
    """The whole line."""
    start: int
    """The first column, counted in characters from 0."""
    end: int
    """The column after the last."""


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
    confidence: Confidence
    """Whether it is likely or only possible."""
    lost_at: Location
    """The `path` and `line` at which the value is lost."""
    lost_in: str
    """The qualified name of the function or class that drops the value."""
    excerpt: Excerpt
    """The code at `lost_at`."""
    promise: str = ""
    """What the docstring says about the option."""
    doubts: tuple[tuple[str, str], ...] = ()
    """The name of each doubt that applies, and a sentence about it."""
    also_at: tuple[Location, ...] = ()
    """The other places where the finding repeats, such as overrides of one method."""
    pattern: tuple[str, ...] = ()
    """What the repeats of a finding have in common."""


class Report(NamedTuple):
    """The result of an audit."""

    alarms: list[Alarm]
    """The findings, in the order of their files and lines."""
    unreadable: list[Unreadable]
    """The `path`, `line` and `reason` of each file that does not parse."""
    options: int
    """How many public options were looked at."""
    needed: frozenset[str]
    """The exemptions that silenced a finding."""
    passed_over: tuple[str, ...] = ()
    """A sentence on each kind of option that the audit could not list."""
