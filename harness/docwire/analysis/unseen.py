"""Find what may read a stored value on no line of the package."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from docwire.analysis.code import Code
from docwire.analysis.construction import MODEL_BASES, RECORD_DECORATORS, field_settings
from docwire.analysis.decorators import wrappers_of
from docwire.analysis.graph import Attribute
from docwire.analysis.model import Unknown
from docwire.analysis.scopes import Scope, last_name

_TEMPLATE_FIELD = re.compile(r"\{[\w.\[\] ]*\.(\w+)")
_TEMPLATES = {".html", ".j2", ".jinja", ".jinja2", ".mako", ".tmpl"}
_EXTENSION_SOURCES = {".c", ".cpp", ".pyx", ".rs"}
_TEXTS = {".md", ".txt", ".xml"}
SOURCE_SUFFIXES = {".py", *_TEMPLATES, *_EXTENSION_SOURCES, *_TEXTS}
"""The kinds of file that the analysis reads."""


class Unseen:
    """Looks for templates, foreign classes, generated methods and the user's subclasses."""

    def __init__(self, code: Code) -> None:
        self._code = code
        self._of_class = cache(lambda cls: tuple(self._class_readers(cls)))

    def readers(self, place: Attribute) -> Iterator[Unknown]:
        """Yield the reasons why an attribute may be read where no line shows it."""
        if place.name in self._named_elsewhere:
            yield Unknown.OTHER_FILE
        if place.name.startswith("__") and place.name.endswith("__"):
            yield Unknown.FOREIGN_CLASS
        if self._is_ordered_by(place):
            yield Unknown.ORDERING
        for reason in self._of_class(place.owner):
            if reason is not Unknown.SUBCLASS or not place.name.startswith("_"):
                yield reason

    def _class_readers(self, cls: Scope) -> Iterator[Unknown]:
        classes = self._code.classes
        for each in classes.descendants(cls):
            if classes.derives_from(each, *MODEL_BASES):
                yield Unknown.MODEL
            elif classes.has_foreign_base(each):
                yield Unknown.FOREIGN_CLASS
            if wrappers_of(self._code, each) is None:
                yield Unknown.DECORATOR
        if classes.descendants(cls) == [cls] and self._is_incomplete(cls):
            yield Unknown.SUBCLASS

    def _is_incomplete(self, cls: Scope) -> bool:
        """Tell whether a class has an abstract method, or calls a method that it does not have."""
        code = self._code
        methods = [each for each in cls.children if each.is_function and each.name != "__init__"]
        if any(each.is_stub and not each.has_decorator("overload") for each in methods):
            return True
        if code.classes.has_foreign_base(cls) or code.classes.derives_from(cls, "NamedTuple"):
            return False
        if any(
            str(each).startswith(("builtins.", "collections.")) for each in code.classes.order(cls)
        ):
            return False  # Such a base class has methods of its own.
        return any(
            isinstance(call.func, ast.Attribute)
            and code.receivers.self_class(call.func.value, method)
            and not call.func.attr.startswith("__")
            and not code.classes.defines(cls, call.func.attr)
            and not code.receivers.writes(cls, call.func.attr)
            for method in methods
            for call in method.calls
        )

    def _is_ordered_by(self, place: Attribute) -> bool:
        """Tell whether a decorator writes a `__lt__` that compares a field."""
        code = self._code
        if not any(
            keyword.arg in ("order", "cmp") and not _is_false(keyword.value)
            for cls in code.classes.descendants(place.owner)
            for each in code.classes.ancestors(cls)
            for decorator in each.decorators
            if isinstance(decorator, ast.Call) and last_name(decorator) in RECORD_DECORATORS
            for keyword in decorator.keywords
        ):
            return False
        field = code.construction.fields(place.owner).get(place.name)
        if field is None:
            return False
        settings = field_settings(field)
        return not any(_is_false(settings.get(key)) for key in ("compare", "order", "cmp", "eq"))

    @cached_property
    def _named_elsewhere(self) -> set[str]:
        """The attributes that format strings, templates and files that do not parse may read."""
        index = self._code.index.complete()
        names = {
            name
            for text, nodes in index.strings.items()
            if "{" in text and not isinstance(index.parents[nodes[0]], ast.Expr)
            for name in _TEMPLATE_FIELD.findall(text)
        }
        files = [each for root in index.roots.values() for each in root.rglob("*")]
        files = [each for each in files if each.suffix in _TEMPLATES | _EXTENSION_SOURCES | _TEXTS]
        for file in files + [Path(each.path) for each in index.unreadable]:
            with suppress(OSError):  # Such as a broken link, which no program can load either.
                pattern = _TEMPLATE_FIELD if file.suffix in _TEXTS else r"\w+"
                names.update(re.findall(pattern, file.read_text("latin-1")))
        return names


def _is_false(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is False
