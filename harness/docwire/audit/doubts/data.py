"""Tell whether a stored value that nothing is seen to use may still have a reader."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property

from docwire.analysis import Program, Reach, Unknown
from docwire.analysis.arguments import signature_of
from docwire.analysis.graph import Attribute, Instances
from docwire.analysis.receivers import Callee
from docwire.analysis.scopes import Scope, last_name
from docwire.audit.model import Option

_DESCRIPTIVE = re.compile(
    r"(comment|context|data|desc(r|ription)?|doc|extra|help|hint|id|info|key|label|message"
    r"|meta(data)?|name|note|obj|payload|reason|source|state|summary|tag|text|title|value|version)s?"
)
_RECORD = re.compile(r".*(Data|Event|Info|Metadata|Record|Response|Result|Stats|Status)")


class Readers:
    """Looks for the caller, a template, a base class or reflection as an attribute's reader."""

    def __init__(self, program: Program) -> None:
        self._program, self._code, self._summaries = program, program.code, program.summaries

    def may_exist(self, option: Option, reach: Reach) -> bool:
        """Tell whether any attribute among some places may be read where the analysis is blind."""
        if set(reach.unknowns) - {Unknown.MODEL, Unknown.OBJECT_ESCAPES}:
            return True
        places = reach.places
        givers = {each for place in places for each in self._summaries.of(place).givers}
        # An object's own `__repr__` and copy give the value to no one.
        has_getter = any(not re.search("repr|copy|clone", each.name) for each in givers)
        stored = [each for each in places if isinstance(each, Attribute)]
        return any(
            self._is_exception(each.owner)
            or self._can_be_dumped(each.owner)
            or (bool(givers) and _is_descriptive(option))
            or self._is_named_in_string(each)
            or ((has_getter or not each.name.startswith("_")) and self._is_data(option, each))
            for each in stored
        )

    def _can_be_dumped(self, cls: Scope) -> bool:
        places = self._summaries.reachable([Instances(cls)])
        return any(e.name != "__repr__" for each in places for e in self._summaries.of(each).givers)

    def _is_exception(self, cls: Scope) -> bool:
        ancestors = self._code.classes.order(cls)
        return any(re.search("Error|Exception|Warning", str(each)) for each in ancestors)

    def _is_named_in_string(self, place: Attribute) -> bool:
        index = self._code.index
        for text in index.strings.get(place.name, ()):
            statement = index.statement_of(text)
            is_slot = last_name(getattr(statement, "targets", [text])[0]) == "__slots__"
            is_store = isinstance(statement, ast.Expr) and "setattr" in last_name(statement.value)
            if not is_slot and not is_store:
                return True
        return False

    def _is_data(self, option: Option, place: Attribute) -> bool:
        """Tell data that an object carries for its reader from a setting that it should act on."""
        code, owner = self._code, place.owner
        is_record = any(_RECORD.fullmatch(each.name) for each in code.classes.ancestors(owner))
        if is_record or _is_descriptive(option):
            return True
        if None in code.receivers.writers(place.name):  # Other code fills it in later.
            return True
        methods = [each for each in owner.children if each.name != "__init__"]
        if option.symbol.owner not in (None, owner) and not methods:
            return True  # A method of another class sends it out in a record, such as an event.
        signature = signature_of(code, Callee(owner))
        if signature is None:
            return False
        name = place.name.lstrip("_")
        for call in self._constructions(owner, name):
            given = (signature.passed(call) or {}).get(name)
            is_result = isinstance(code.index.parents[call], ast.Return)
            is_fixed = isinstance(given, ast.Constant) and not is_result
            if given and not is_fixed and not self._is_setting(given, name):
                return True  # The package works the value out, for whoever gets the object.
        starts = [self._program.reach(owner, each) for each in signature.defaults if each != name]
        idle = [each for each in starts if each and each.is_dead_end]
        has_methods = any(
            not each.name.startswith("_") and not each.is_property for each in methods
        )
        if not has_methods and len(idle) >= 3:
            return True  # So many idle fields mirror a format, of which the package needs a part.
        return len(idle) * 2 > len(starts) or not (starts or has_methods)

    def _is_setting(self, given: ast.expr, name: str) -> bool:
        """Tell whether an argument is just the caller's own option, or its copy, passed on."""
        if isinstance(given, ast.Call) and len(given.args) == 1:
            given = given.args[0]
        if isinstance(given, ast.Attribute):
            return given.attr.lstrip("_") == name
        holder = self._code.index.scope_of(given).defining(last_name(given))
        return bool(holder and holder.is_function and last_name(given) in holder.parameters)

    def _constructions(self, cls: Scope, keyword: str) -> Iterator[ast.Call]:
        """Yield the package's calls that may make an object of a class."""
        index, receivers = self._code.index, self._code.receivers
        for mention in receivers.mentions.get(cls.name, ()):
            if isinstance(call := index.parents[mention], ast.Call) and call.func is mention:
                yield call
        for method in cls.children:
            if method.is_class_method:
                yield from (each for each in method.calls if receivers.own_class(each.func, method))
        yield from (each for each in self._factory_calls if keyword in _keywords(each))

    @cached_property
    def _factory_calls(self) -> list[ast.Call]:
        """The calls to a class that is kept in a variable, such as `self.response_class(...)`."""
        scopes = self._code.index.scopes.values()
        calls = (call for scope in scopes for call in scope.calls if call.keywords)
        return [each for each in calls if last_name(each).endswith(("_class", "_cls", "_factory"))]


def _is_descriptive(option: Option) -> bool:
    """Tell whether an option's name says that it labels the object."""
    is_switch = isinstance(option.default, ast.Constant) and type(option.default.value) is bool
    last_word = re.split(r"_|(?<=[a-z])(?=[A-Z])", option.name.rstrip("_"))[-1].lower()
    return bool(_DESCRIPTIVE.fullmatch(last_word)) and not is_switch


def _keywords(call: ast.Call) -> list[str | None]:
    return [each.arg for each in call.keywords]
