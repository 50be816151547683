"""What receives the arguments of a call to a class: its constructors, or its fields."""

import ast
from functools import cache
from typing import TypeGuard

from docwire.analysis.classes import Classes
from docwire.analysis.names import Names
from docwire.analysis.scopes import Scope, last_name

Field = ast.AnnAssign | ast.Assign

ATTRS_DECORATORS = ("attrs", "define", "frozen", "mutable", "s")
RECORD_DECORATORS = ("dataclass", *ATTRS_DECORATORS)
"""The last names of the decorators that write an `__init__` from a class's fields."""
MODEL_BASES = ("BaseModel", "BaseSettings")
"""The last names of pydantic's base classes."""


class Construction:
    """Answers questions about how the objects of a class are made."""

    def __init__(self, names: Names, classes: Classes) -> None:
        self._names, self._classes = names, classes
        self.functions = cache(self._functions)
        self.has_generated_init = cache(self._has_generated_init)
        self.fields = cache(self._fields)

    def _functions(self, cls: Scope) -> list[Scope]:
        """Return the functions of the package that receive the arguments of a call to a class."""
        classes = self._classes
        found = [classes.lookup(cls, "__new__")]
        if isinstance(metaclass := classes.metaclass(cls), Scope):
            found.insert(0, classes.lookup(metaclass, "__call__"))
        if not self.has_generated_init(cls):
            found.append(classes.lookup(cls, "__init__"))
        return [each for each in found if isinstance(each, Scope) and each.is_function]

    def _has_generated_init(self, cls: Scope) -> bool:
        """Tell whether a decorator or a base class writes a class's `__init__` from its fields."""
        classes = self._classes
        for each in classes.ancestors(cls):
            if self._names.definitions(each, "__init__"):
                return False
            if each.has_decorator(*RECORD_DECORATORS):
                return True
        is_special = (
            classes.has_foreign_base(cls)
            or classes.derives_from(cls, "NamedTuple")
            or isinstance(classes.metaclass(cls), Scope)
            or classes.defines(cls, "__init_subclass__")
            or any(each.decorators for each in classes.ancestors(cls))
        )
        return is_special and bool(self.fields(cls))

    def _fields(self, cls: Scope) -> dict[str, Field]:
        """Return the fields that a dataclass, or a class like one, declares or inherits."""
        found: dict[str, Field] = {}
        ancestors = self._classes.ancestors(cls)
        records = [each for each in ancestors if each.has_decorator(*RECORD_DECORATORS)]
        for each in reversed(records or ancestors):
            for statement in each.body:
                match statement:
                    case ast.AnnAssign(ast.Name(name), annotation):
                        if last_name(annotation) not in ("ClassVar", "KW_ONLY"):
                            found[name] = statement
                    case ast.Assign([ast.Name(name)], value) if is_field_call(value):
                        found[name] = statement
        return found


def is_field_call(node: ast.AST | None) -> TypeGuard[ast.Call]:
    """Tell whether an expression declares a field, as `field(default=1)` does."""
    return isinstance(node, ast.Call) and last_name(node) in ("Field", "attrib", "field", "ib")


def field_settings(field: Field) -> dict[str | None, ast.expr]:
    """Return the keywords of a field's `field(...)` call."""
    keywords = field.value.keywords if isinstance(field.value, ast.Call) else []
    return {each.arg: each.value for each in keywords}
