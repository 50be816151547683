"""What the analysis has to say about one option."""

from dataclasses import dataclass
from typing import NamedTuple


class Span(NamedTuple):
    """Some lines of a file. Both ends are included."""

    path: str
    first: int
    last: int


@dataclass(frozen=True)
class Flow:
    """Where the value of one option goes."""

    is_known: bool = False
    """False when the definition or the option cannot be found or understood."""
    uses: frozenset[Span] = frozenset()
    """Simple statements, and headers of compound ones, that use the value or may use it."""
    escapes: frozenset[Span] = frozenset()
    """The uses that count only from doubt, such as a call to code that cannot be followed."""
    is_always_used: bool = False
    """Whether a base class, metaclass or decorator may read it, on no line of the package."""
    checks: frozenset[Span] = frozenset()
    """Statements that only validate the value where it is received. They are not uses."""
    copies: frozenset[str] = frozenset()
    """Attributes that hold the value, a tidied copy of it, or a container with it inside."""
    computed: frozenset[str] = frozenset()
    """Attributes that are computed from the value."""
    getters: frozenset[tuple[str, str]] = frozenset()
    """The module and qualified name of each function that only returns or displays the value."""
    computers: frozenset[tuple[str, str]] = frozenset()
    """The module and qualified name of each function that branches on it or computes with it."""
