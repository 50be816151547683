"""What a framework's module says about an option, from the source and while a trial runs."""

import ast
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from docwire.analysis import Link, Place, Program, Reach, Scope, Summary, Unknown
from docwire.options.model import FrameworkOption, Member
from docwire.options.source_api import SourceApi

if TYPE_CHECKING:
    from docwire.options.frameworks.reader import Reader


class Entry(NamedTuple):
    """Where the value of an option enters a package."""

    places: Sequence[Place] = ()
    acts_itself: bool = False
    """Whether the framework acts on the value, as it does with a callback."""
    doubt: str = ""
    """Why something that the source does not show may read the value."""


@dataclass(frozen=True, eq=False)
class Declaration:
    """A flag, a variable or a key, as the source declares it."""

    member: Member
    """The option. Its `values` are all the choices but the default."""
    owner: Scope | None
    """The function, class or module that declares it. A variable belongs to its whole package."""
    node: ast.expr | ast.stmt | ast.arg
    entry: Callable[[], Entry]
    """Finds where the value enters. Only an audit or a verdict needs that, so it is deferred."""
    spellings: tuple[str, ...] = ()
    """What the framework calls it while the program runs."""
    sites: Sequence[ast.AST] = ()
    """The code by which the framework's `intercept` knows it."""
    parameter: str = ""
    """The parameter of the owner that receives it, and that is therefore no option of its own."""

    def symbol(self, api: SourceApi, scope: Scope) -> str:
        """Return the path under which it is listed. `scope` is the one around its node."""
        return api.path_of(self.owner) if self.owner else scope.source.name.partition(".")[0]


def reach_of(program: Program, declarations: Iterable[Declaration]) -> Reach:
    """Return all that the value of an option reaches, from any of its declarations."""
    start = Summary()
    for declaration in declarations:
        places, acts_itself, doubt = declaration.entry()
        start.links += map(Link, places)
        if acts_itself:
            start.escapes.append(declaration.node)
        if acts_itself or doubt:
            start.unseen = (Unknown.VALUE_ESCAPES,)
    return Reach(program.code, program.summaries, start)


class PassedOver(NamedTuple):
    """Options that are not listed."""

    path: str
    line: int
    what: str


class Action(Enum):
    """What to do with a value, if not to put another in its place."""

    KEEP = "leave the option as the example has it"
    DROP = "go on as if the example had not set the option"


class Lookup(NamedTuple):
    """One time that a framework parses an option, or that the library looks it up."""

    option: FrameworkOption
    value: Any
    default: Any
    """What the value would be if the example did not set it."""
    is_given: bool = True
    """False if the example plainly leaves the option alone."""


Choose = Callable[[Lookup], Any]
"""Returns an `Action`, or the value that the option is to have, even if it is not given."""


class Framework(Protocol):
    """The functions of a framework's module."""

    def declarations(self, reader: "Reader") -> Iterable[Declaration]:
        """Yield the options that a package declares with the framework."""

    def intercept(self, options: Sequence[FrameworkOption], choose: Choose) -> None:
        """Patch the framework, so that `choose` decides the value of each of some options."""
