"""The rules `never-read` and `only-stored`: an option whose value reaches no use."""

import ast
import re
from collections.abc import Iterator

from docwire.analysis import Program
from docwire.analysis.graph import VALUE, Attribute, Parameter, Place
from docwire.analysis.scopes import last_name
from docwire.analysis.variables import overwriting
from docwire.audit.doubts.data import Readers
from docwire.audit.doubts.interfaces import Interfaces
from docwire.audit.doubts.remarks import is_admitted
from docwire.audit.model import Fault, Option

_FIX = "use it, or remove it"
_VALIDATOR = re.compile(r"(^|_)(assert|check|ensure|require|validate|verify)(_|$)")


class Unused:
    """Reports the options that meet no use, unless that looks deliberate."""

    def __init__(self, program: Program, options: list[Option]) -> None:
        self._program, self._code = program, program.code
        self._interfaces, self._readers = Interfaces(program.code), Readers(program)
        self._public = {each.node for each in options}

    def faults(self, option: Option) -> Iterator[Fault]:
        """Yield the fault of an option that nothing uses."""
        reach = self._program.reach(option.symbol, option.name)
        if not reach or not reach.is_dead_end:
            return
        places = reach.places
        if not places or _has_one_value(option) or any(map(self._is_deliberate, places)):
            return
        if _VALIDATOR.search(option.scope.name) and any(
            self._program.summaries.of(each).checks for each in places
        ):
            return  # To check the value is all that such a function is for.
        stored = [each for each in places if isinstance(each, Attribute)]
        if not stored:
            fault = self._never_read(option, places)
        elif self._is_base_option(option, stored[0]) or self._readers.may_exist(option, reach):
            return
        else:
            fault = self._only_stored(option, stored[0])
        if fault and not is_admitted(self._code.index, option, fault.lost_at):
            yield fault

    def _is_base_option(self, option: Option, place: Attribute) -> bool:
        """Tell whether a public base class stores the option, and so speaks for its subclasses."""
        symbol, base = option.symbol, place.owner
        if not symbol.is_class or base is option.scope.owner or option.scope.is_class:
            return False
        makers = self._code.construction.functions(base)
        parameters = [node for each in makers for node in each.bindings.get(option.name, ())]
        return base in self._code.classes.ancestors(symbol) and not self._public.isdisjoint(
            parameters
        )

    def _is_deliberate(self, place: Place) -> bool:
        """Tell whether a place shows that the value is meant to end there."""
        summary = self._program.summaries.of(place)
        if not all(map(_only_limits, summary.checks)):
            return True
        if not isinstance(place, Parameter):
            return False
        function, bindings = place.function, place.function.bindings[place.name]
        if any(isinstance(getattr(each, "ctx", None), ast.Del) for each in bindings):
            return True
        if place.shape == VALUE and isinstance(node := bindings[0], ast.arg):
            inner = Option("", function, place.name, function, node, None)
            if place.name.startswith("_") or is_admitted(self._code.index, inner, node):
                return True
        return not summary.links and self._interfaces.demand(function, place.name)

    def _never_read(self, option: Option, places: list[Place]) -> Fault | None:
        last = next((each for each in reversed(places) if isinstance(each, Parameter)), None)
        if last is None:
            return None
        function, parameter = last.function, last.function.bindings[last.name][0]
        reads, checks = function.references(last.name), self._program.summaries.of(last).checks
        overwrite = overwriting(self._code.index, function, last.name, None)
        if function is not option.scope:
            if parameter in self._public:  # It has an alarm of its own.
                return None
            lost_at = parameter
            what = f"is passed to `{function.qualname}`, which never uses it ({{where}})"
        elif overwrite and all(each.lineno > (overwrite.end_lineno or 0) for each in reads):
            lost_at, what = overwrite, "is overwritten at {where} before it is read"
        elif checks:
            lost_at, what = checks[0], "is checked at {where}, but never used"
        elif reads:
            lost_at = max(reads, key=lambda each: each.lineno)
            what = "goes no further than {where}"
        else:
            lost_at, what = parameter, "is never read"
        return Fault("never-read", option, lost_at, what, _FIX)

    def _only_stored(self, option: Option, place: Attribute) -> Fault:
        scope_of = self._code.index.scope_of
        writes = self._code.receivers.writes(place.owner, place.name)
        writes.sort(key=lambda each: scope_of(each).owner is not place.owner)
        own = [each for each in writes if scope_of(each).name in ("__init__", option.scope.name)]
        field = self._code.construction.fields(place.owner).get(place.name, option.node)
        name = place.name.removeprefix(f"_{place.owner.name.lstrip('_')}")  # As it is written.
        what = f"is stored in `{place.owner.name}.{name}` at {{where}}, which nothing uses"
        return Fault("only-stored", option, next(iter(own or writes), field), what, _FIX)


def _has_one_value(option: Option) -> bool:
    match getattr(option.node, "annotation", None):
        case ast.Subscript(name, ast.Constant()):
            return last_name(name) == "Literal"
        case ast.Constant(None):
            return True
    return False


def _only_limits(check: ast.stmt) -> bool:
    """Tell a check of a value's range or type from one that refuses or deprecates the option."""
    if not isinstance(check, (ast.If, ast.Assert)):
        return True
    names = {last_name(each) for each in ast.walk(check)}
    if "NotImplementedError" in names or any("warn" in name for name in names):
        return False
    limits = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.In, ast.NotIn)
    return "isinstance" in names or any(isinstance(each, limits) for each in ast.walk(check.test))
