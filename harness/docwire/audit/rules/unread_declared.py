"""The rule `never-read`, for a flag, a variable or a key whose value reaches no use."""

import ast
from collections.abc import Iterator

from docwire.analysis import Attribute, Parameter, Read
from docwire.audit.library import Library
from docwire.audit.model import Loss
from docwire.audit.unread import REMOVE


def find(library: Library) -> Iterator[Loss]:
    """Yield each such option, at the last place that its value reaches."""
    for option in library.declared:
        reach = library.reach(option)
        if not reach or not reach.is_dead_end:
            continue
        node: ast.AST = option.node
        what = "is never read"
        for place in reach.places:
            if isinstance(place, Read):
                node, what = place.node, "goes no further than {where}"
            elif isinstance(place, Attribute):
                what = f"is stored in `{place.owner.name}.{place.name}`, which nothing uses"
            elif isinstance(place, Parameter):
                node = place.function.bindings[place.name][0]
                what = f"is passed to `{place.function.qualname}`, which never uses it ({{where}})"
        yield Loss(
            option, library.index.scope_of(node), option.name, node, what, REMOVE, reach=reach
        )
