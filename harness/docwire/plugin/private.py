"""Every use of pytest that is outside its public API."""

import ast
from typing import Any

import pytest
from _pytest.assertion.rewrite import rewrite_asserts as _rewrite_asserts
from _pytest.runner import runtestprotocol
from _pytest.threadexception import collect_thread_exception
from _pytest.unraisableexception import collect_unraisable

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


def run_unlogged(item: pytest.Item, nextitem: pytest.Item | None) -> list[pytest.TestReport]:
    """Run an item's three phases, and return their reports without logging them."""
    return runtestprotocol(item, log=False, nextitem=nextitem)


def raise_stray_errors(config: pytest.Config) -> None:
    """Warn of the errors in finalisers and threads so far, as pytest does after each phase."""
    if config.pluginmanager.has_plugin("unraisableexception"):
        collect_unraisable(config)
    if config.pluginmanager.has_plugin("threadexception"):
        collect_thread_exception(config)


def take_sections(config: pytest.Config) -> list[tuple[str, str]]:
    """Return what has been captured since the last call, as the sections of a report."""
    capture: Any = config.pluginmanager.get_plugin("capturemanager")
    captured = dict(zip(("stdout", "stderr"), capture.read_global_capture(), strict=True))
    logging: Any = config.pluginmanager.get_plugin("logging-plugin")
    if logging and logging.report_handler.records:
        captured["log"] = logging.report_handler.stream.getvalue().strip()
        logging.report_handler.reset()
    return [(f"Captured {name} call", text) for name, text in captured.items() if text]
