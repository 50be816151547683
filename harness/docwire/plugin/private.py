"""Every use of pytest that is outside its public API."""

import ast
from typing import Any

import pytest
from _pytest.assertion.rewrite import rewrite_asserts as _rewrite_asserts

from docwire.running.sources import Source


def rewrite_asserts(config: pytest.Config, tree: ast.Module, source: Source) -> None:
    """Give a contract's asserts pytest's introspection."""
    has_asserts = any("assert" in line.text for line in source.lines)
    if has_asserts and config.getoption("assertmode") == "rewrite":
        _rewrite_asserts(tree, source.text().encode(), source.filename, config)


def renew_request(function: pytest.Function) -> None:
    """Forget a function's fixture values, so that it can be set up again."""
    function._initrequest()


def fixture_value(function: pytest.Function, name: str) -> Any:
    """Return a fixture on behalf of a function that has been set up."""
    return function._request.getfixturevalue(name)
