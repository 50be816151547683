"""What the analysis has to say about one option."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class Span(NamedTuple):
    """Some lines of a file. Both ends are included."""

    path: str
    first: int
    last: int


class Usage(StrEnum):
    """Whether the source uses the value of an option."""

    USED = "used"
    """Some line branches on the value or computes with it."""
    UNUSED = "unused"
    """The value was followed to every end, and nothing uses it."""
    UNKNOWN = "unknown"
    """No line surely uses the value, but something that cannot be followed may."""


class Unknown(StrEnum):
    """Why the source cannot tell whether a value is used. The strongest reasons come first."""

    NOT_FOUND = "not-found"
    VALUE_ESCAPES = "value-escapes"
    ORDERING = "ordering"
    PLAIN_DICT = "plain-dict"
    OTHER_FILE = "other-file"
    DECORATOR = "decorator"
    FOREIGN_CLASS = "foreign-class"
    SUBCLASS = "subclass"
    OBJECT_INSPECTED = "object-inspected"
    MODEL = "model"
    OBJECT_ESCAPES = "object-escapes"

    @property
    def sentence(self) -> str:
        """The reason in words, as a clause about the option."""
        return _SENTENCES[self]


_SENTENCES = {
    Unknown.NOT_FOUND: "its definition is abstract, or was not found in the source",
    Unknown.VALUE_ESCAPES: "its value goes to code that cannot be followed",
    Unknown.ORDERING: "the generated methods that order the objects compare it",
    Unknown.PLAIN_DICT: "it is a key of a dict that travels where no annotation shows it",
    Unknown.OTHER_FILE: "a template, or a file that is not read as Python, names its attribute",
    Unknown.DECORATOR: "a decorator that cannot be followed may read it",
    Unknown.FOREIGN_CLASS: "a base class or a metaclass from another package may read it",
    Unknown.SUBCLASS: "its class is meant to be subclassed, and a subclass may read it",
    Unknown.OBJECT_INSPECTED: "the object that holds it is dumped, formatted or read by reflection",
    Unknown.MODEL: "it is a field of a pydantic model, which other code may dump",
    Unknown.OBJECT_ESCAPES: "the object that holds it may reach code that cannot be followed",
}


@dataclass(frozen=True)
class Flow:
    """Where the value of one option goes."""

    usage: Usage = Usage.UNKNOWN
    """The answer. For a value that is used, `uses - escapes` says where."""
    unknown: Unknown | None = Unknown.NOT_FOUND
    """The strongest reason why the usage is unknown, or None if it is known."""
    is_known: bool = False
    """False when the definition or the option cannot be found or understood."""
    uses: frozenset[Span] = frozenset()
    """Simple statements, and headers of compound ones, that use the value or may use it."""
    escapes: frozenset[Span] = frozenset()
    """The uses that count only from doubt, such as a call to code that cannot be followed."""
    is_always_used: bool = False
    """Whether something may read it on no line of the package, as a base class or decorator may."""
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
