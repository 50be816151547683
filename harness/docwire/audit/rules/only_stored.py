"""The rule `only-stored`: the value of an option is kept in an attribute that nothing uses."""

from collections.abc import Iterator

from docwire.analysis import Attribute, Unknown
from docwire.audit.library import Library
from docwire.audit.model import Loss
from docwire.audit.unread import REMOVE

_READERS = {Unknown.ORDERING, Unknown.OTHER_FILE, Unknown.OBJECT_INSPECTED}
"""With these, the analysis has seen code that reads the attribute, though it cannot follow it."""


def find(library: Library) -> Iterator[Loss]:
    """Yield the options whose value ends in an attribute."""
    code, scope_of = library.code, library.index.scope_of
    for option, reach in library.dead_ends.items():
        place = next((each for each in reach.places if isinstance(each, Attribute)), None)
        if place is None or not _READERS.isdisjoint(reach.unknowns):
            continue
        writes = code.receivers.writes(place.owner, place.name)
        writes.sort(key=lambda each: scope_of(each).owner is not place.owner)
        own = [each for each in writes if scope_of(each).name in ("__init__", option.scope.name)]
        field = code.construction.fields(place.owner).get(place.name, option.node)
        node = next(iter(own or writes), field)
        name = place.name.removeprefix(f"_{place.owner.name.lstrip('_')}")  # As it is written.
        what = f"is stored in `{place.owner.name}.{name}` at {{where}}, which nothing uses"
        yield Loss(option, scope_of(node), option.name, node, what, REMOVE, reach=reach)
