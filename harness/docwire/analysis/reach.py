"""Decide whether a value is used. The audit and the verdicts both take their answer from here."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property

from docwire.analysis.code import Code
from docwire.analysis.graph import (
    VALUE,
    Attribute,
    Instances,
    Layer,
    Parameter,
    Place,
    Read,
    Reflection,
    Summary,
)
from docwire.analysis.model import Unknown, Usage
from docwire.analysis.scopes import Scope, last_name
from docwire.analysis.summaries import Summaries

_VALUE_PLACES = (Parameter, Attribute, Read)
_INSPECTING = re.compile(
    r"__dict__|_?as_?(dict|tuple)|format(_map)?|getattr|render.*|vars|.*dumps?"
)
_MODEL_DUMPS = ("model_dump", "model_dump_json", "dict", "json")


class Reach:
    """The places that one value reaches. Each question follows it only as far as it must."""

    def __init__(self, code: Code, summaries: Summaries, start: Summary) -> None:
        self._code, self._summaries = code, summaries
        self.start = start
        self.entries = [link.place for link in start.links]

    @property
    def usage(self) -> Usage:
        """Whether the value is used."""
        if self.first_use:
            return Usage.USED
        return Usage.UNKNOWN if self.unknowns else Usage.UNUSED

    @cached_property
    def first_use(self) -> ast.AST | None:
        """The nearest code that surely uses the value."""
        uses = (use for place in self.follow() for use in self.uses_in(place))
        return self.start.uses[0] if self.start.uses else next(uses, None)

    @cached_property
    def first_escape(self) -> ast.AST | None:
        """The nearest code in which the value itself goes where it cannot be followed."""
        escapes = (each for place in self.follow() for each in self.escapes_in(place))
        return self.start.escapes[0] if self.start.escapes else next(escapes, None)

    @cached_property
    def is_dead_end(self) -> bool:
        """Whether no line uses the value or lets it escape. Something unseen may still read it."""
        if self.start.uses or self.start.escapes:
            return False
        return not any(self.uses_in(each) or self.escapes_in(each) for each in self.follow())

    @cached_property
    def unknowns(self) -> list[Unknown]:
        """The reasons why the usage is unknown, strongest first."""
        if self.first_use:
            return []
        found = set(self.start.unseen)
        for place in self.places:
            found.update(self._summaries.of(place).unseen)
        if self.first_escape:
            found.add(Unknown.VALUE_ESCAPES)
        else:
            stored = (each for each in self.places if isinstance(each, Attribute))
            for owner in {each.owner for each in stored if Layer.OBJECT not in each.shape}:
                found.update(self._fate_of_objects(owner, is_model=Unknown.MODEL in found))
        return [each for each in Unknown if each in found]

    @cached_property
    def places(self) -> list[Place]:
        """The places that hold the value itself, nearest first."""
        return list(self.follow())

    def uses_in(self, place: Place) -> list[ast.AST]:
        """Return the code in a place that surely uses the value."""
        uses = self._summaries.of(place).uses
        return uses + [node for node, is_sure in self._endings(place) if is_sure]

    def escapes_in(self, place: Place) -> list[ast.AST]:
        """Return the code in a place that may use the value."""
        escapes = self._summaries.of(place).escapes
        return escapes + [node for node, is_sure in self._endings(place) if not is_sure]

    def checks_in(self, place: Place) -> list[ast.stmt]:
        """Return the statements in a place that only validate the value as it is received."""
        checks = self._summaries.of(place).checks
        return checks if checks and place in self._received else []

    def follow(self) -> Iterator[Place]:
        """Yield the places that hold the value itself, nearest first, as they are found."""
        return self._summaries.reachable(self.entries, through=_VALUE_PLACES)

    @cached_property
    def _received(self) -> set[Place]:
        return set(self._summaries.reachable(self.entries, only_direct=True))

    def _endings(self, place: Place) -> Iterator[tuple[ast.AST, bool]]:
        """Yield the later checks and the returns to the user, each with whether it is sure."""
        summary = self._summaries.of(place)
        if summary.checks and place not in self._received:
            is_value = getattr(place, "shape", None) == VALUE
            yield from ((_header(each), is_value) for each in summary.checks)
        if summary.returns and isinstance(place, Parameter) and place in self.entries:
            yield from ((node, shape == VALUE) for node, shape in summary.returns)

    def _fate_of_objects(self, cls: Scope, *, is_model: bool) -> Iterator[Unknown]:
        """Yield what may happen to the objects of a class that holds the value."""
        code = self._code
        if is_model and any(name in code.index.attribute_reads for name in _MODEL_DUMPS):
            yield Unknown.OBJECT_INSPECTED
        is_tuple = code.classes.derives_from(cls, "NamedTuple")
        for place in self._summaries.reachable([Instances(cls)]):
            summary = self._summaries.of(place)
            escapes = self.escapes_in(place)
            if escapes or summary.unseen:
                yield Unknown.OBJECT_ESCAPES
            if escapes and (is_tuple or any(map(self._inspects, escapes))):
                yield Unknown.OBJECT_INSPECTED
                return
        # Reflection on objects of unknown class is common, so it says little unless it is near.
        for node in self._summaries.of(Reflection()).escapes:
            is_near = code.index.scope_of(node).source is cls.source
            if is_near or (last_name(node) == "asdict" and cls.decorators):
                yield Unknown.OBJECT_INSPECTED
            yield Unknown.OBJECT_ESCAPES

    def _inspects(self, escape: ast.AST) -> bool:
        """Tell whether the statement in which an object escapes may read its attributes."""
        index = self._code.index
        if isinstance(escape, ast.Call):
            callee = self._code.names.resolve(escape.func, index.scope_of(escape))
            if isinstance(callee, str) and callee.partition(".")[0] in index.roots:
                return True  # It is part of the package, but has no source: it is compiled.
        statement = index.statement_of(escape)
        return any(_INSPECTING.fullmatch(last_name(each)) for each in ast.walk(statement))


def _header(check: ast.stmt) -> ast.AST:
    assert isinstance(check, (ast.If, ast.Assert, ast.For))
    return check.iter if isinstance(check, ast.For) else check.test
