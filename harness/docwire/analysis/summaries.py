"""Summarise each place of the flow graph once, when it is first reached."""

import ast
from collections.abc import Iterable, Iterator

from docwire.analysis.attributes import Attributes
from docwire.analysis.code import Code
from docwire.analysis.expressions import advance
from docwire.analysis.graph import (
    UNKNOWN,
    Attribute,
    Instances,
    Layer,
    Link,
    Parameter,
    Place,
    Read,
    Shape,
    Summary,
)
from docwire.analysis.model import Unknown
from docwire.analysis.scopes import Scope
from docwire.analysis.trace import Trace

_MAX_CALL_DEPTH = 30
_MAX_LAYERS = 4
_GETTER_HOOKS = {"__copy__", "__deepcopy__", "__getattr__", "__getitem__", "__repr__"}


class Summaries:
    """The flow graph of some packages, built on demand and shared among all options."""

    def __init__(self, code: Code) -> None:
        self._code = code
        self.attributes = Attributes(code)
        self._known: dict[Place, Summary] = {}
        self._open: set[Place] = set()

    def of(self, place: Place) -> Summary:
        """Return what happens to the value in a place."""
        if (summary := self._known.get(place)) is None:
            self._open.add(place)
            summary = self._known[place] = self._summarise(place)
            self._open.remove(place)
        return summary

    def reachable(
        self,
        starts: Iterable[Place],
        *,
        only_direct: bool = False,
        through: tuple[type, ...] = (object,),
    ) -> Iterator[Place]:
        """Yield the places that a value reaches through some kinds of place, nearest first."""
        places = list(dict.fromkeys(starts))
        seen = set(places)
        for place in places:
            yield place
            for link in self.of(place).links:
                is_followed = isinstance(link.place, through) and (
                    link.is_direct or not only_direct
                )
                if is_followed and link.place not in seen:
                    seen.add(link.place)
                    places.append(link.place)

    def _of_callee(self, place: Place) -> Summary | None:
        is_blocked = place in self._open or len(self._open) > _MAX_CALL_DEPTH
        return self._known.get(place) if is_blocked else self.of(place)

    def _summarise(self, place: Place) -> Summary:
        match place:
            case Parameter(function, name, shape):
                if len(shape) > _MAX_LAYERS:
                    return Summary(unseen=(Unknown.VALUE_ESCAPES,))
                trace = Trace(self._code, function, self._of_callee)
                trace.variable(function, name, shape)
                advance(trace)
                return trace.summary
            case Read(node, shape):
                trace = Trace(self._code, self._code.index.scope_of(node), self._of_callee)
                trace.read(node, shape)
                advance(trace)
                self._give_back(trace.summary, trace.scope, place)
                return trace.summary
            case Attribute():
                return self.attributes.stored(place)
            case Instances():
                return self.attributes.instances(place)
        return self.attributes.reflection()

    def _give_back(self, summary: Summary, function: Scope, read: Read) -> None:
        """Follow a stored value that a function returns. Only a getter may do so without a use."""
        for node, shape in summary.returns:
            if Layer.OBJECT in shape:
                continue
            summary.givers.append(function)
            if not function.owner or not self._is_getter(function, read, shape):
                summary.escapes.append(node)
                continue
            summary.getters.append(function)
            for caller, is_sure in self.attributes.reads(function.owner, function.name):
                parent = self._code.index.parents[caller]
                is_called = isinstance(parent, ast.Call) and parent.func is caller
                if is_sure and (function.is_property or is_called):
                    result = caller if function.is_property else parent
                    summary.links.append(Link(Read(result, shape, read.name)))
                else:
                    summary.escapes.append(caller)
        summary.returns.clear()
        if self._is_copier(function, summary):
            summary.givers.append(function)
            summary.getters.append(function)

    def _is_getter(self, function: Scope, read: Read, shape: Shape) -> bool:
        name = function.name
        if name.startswith("__") and name.endswith("__") and name not in _GETTER_HOOKS:
            return False  # Python itself acts on what such a method returns.
        if not function.is_property and function.decorators:
            return False
        if self._has_another_name(function):
            return False
        if len(function.returns) != 1:
            return False
        if shape == UNKNOWN:
            return True
        if any(function.reads.get(each) for each in function.parameters[1:]):
            return False
        if self._code.index.parents[function.returns[0]] is not function.node:
            return False
        # A dict that uses the attribute's own name shows it. Any other is a message for someone.
        added = shape[: max(len(shape) - len(read.shape), 0)]
        return added in ((), (read.name,), (read.name.lstrip("_"),))

    def _has_another_name(self, method: Scope) -> bool:
        """Tell whether a class's body renames a method, as `size = property(get_size)` does."""
        assert method.owner
        parents = self._code.index.parents
        reads = method.owner.reads.get(method.name, ())
        return any(not isinstance(parents[each], ast.Attribute) for each in reads)

    def _is_copier(self, function: Scope, summary: Summary) -> bool:
        """Tell whether a method only returns a new object of its own class, with the value."""
        match function.body:
            case [ast.Return(ast.Call() as call)] if summary.links and function.owner:
                made = self._code.receivers.class_of(call, function)
                return made is function.owner and len(function.parameters) == 1
        return False
