"""Every use of pytest and of xdist that is outside their public API."""

import inspect
import shlex
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pytest
from _pytest import python
from _pytest.assertion import rewrite, util

from docwire.findings import printable

if TYPE_CHECKING:
    import asyncio
    import doctest

_SCOPES = ("function", "class", "module", "package", "session")


def short_repr(value: object) -> str:
    """Return a value as pytest shows it in a failed assert. This never raises."""
    return rewrite._saferepr(value)


def goes_by_name(value: object) -> bool:
    """Whether pytest would show a variable's name and not its value, as for a class or a module."""
    return not rewrite._should_repr_global_name(value)


def comparison(operator: str, left: object, right: object) -> list[str]:
    """Return a summary and a diff from the `pytest_assertrepr_compare` hook, if it gives any."""
    text = util._reprcompare(operator, left, right) if util._reprcompare else None
    return text.replace("%%", "%").split("\n~") if text else []


def renew_request(function: pytest.Function) -> None:
    """Forget a function's fixture values, so that it can be set up again."""
    function._initrequest()


def fixture_value(function: pytest.Function, name: str) -> Any:
    """Return a fixture on behalf of a function that has been set up."""
    return function._request.getfixturevalue(name)


def variants(
    module: pytest.Module, name: str, function: Callable[[], None]
) -> list[dict[str, Any]]:
    """Parametrise a function as pytest would a test, and return the arguments for each node."""
    module.obj.contract = function  # pytest looks a test up on its module.
    return [
        {
            "name": name + each.name.removeprefix("contract"),
            "originalname": name,
            "callspec": getattr(each, "callspec", None),
            "fixtureinfo": each._fixtureinfo,
        }
        for each in module._genfunctions("contract", function)
    ]


def pytest_asyncio_runner(function: pytest.Function) -> "asyncio.Runner | None":
    """Return the runner on whose loop pytest-asyncio has set up a function's async fixtures."""
    manager = function.session._fixturemanager
    if not manager.getfixturedefs("_session_scoped_runner", function):
        return None
    default = function.config.getini("asyncio_default_fixture_loop_scope")
    scopes = {
        getattr(each.func, "_loop_scope", None) or (default if default in _SCOPES else each.scope)
        for each in function._request._fixture_defs.values()
        if inspect.iscoroutinefunction(each.func) or inspect.isasyncgenfunction(each.func)
    }
    # A fixture of another block may keep a narrower loop open, which is not this block's.
    for scope in (each for each in _SCOPES if each in scopes):
        for definition in manager.getfixturedefs(f"_{scope}_scoped_runner", function) or ():
            if definition.cached_result:
                runner: asyncio.Runner | None = definition.cached_result[0]
                return runner
    return None


def configured_addopts(root: Path, file: str | None) -> list[str]:
    """Return the `addopts` in a settings file, or else in the one that pytest would choose."""
    from _pytest.config.findpaths import determine_setup

    settings = determine_setup(
        inifile=file, override_ini=None, args=[str(root)], rootdir_cmd_arg=None, invocation_dir=root
    )[2]
    written: Any = settings["addopts"].value if "addopts" in settings else []
    return shlex.split(written) if isinstance(written, str) else list(map(str, written))


def doctest_settings(config: pytest.Config) -> tuple["doctest.OutputChecker", int]:
    """Return pytest's output checker, which knows `NUMBER`, and the `doctest_optionflags`."""
    from _pytest.doctest import _get_checker, get_optionflags

    has_flags = config.pluginmanager.has_plugin("doctest")
    return _get_checker(), get_optionflags(config) if has_flags else 0


def skip_report_details(item: pytest.Item) -> None:
    """Keep pytest from locating an item and formatting its traceback, which outlast most trials."""
    vars(item).update(dict.fromkeys(("repr_failure", "_repr_failure_py"), lambda *_, **__: ""))
    vars(item).setdefault("location", (item.nodeid.partition("::")[0], None, item.name))


def remember_packages(items: Iterable[pytest.Item]) -> None:
    """Look each package of tests up once. pytest searches the disk for it at every setup."""
    python.importtestmodule = cache(python.importtestmodule)
    for package in {package for item in items for package in _packages_above(item)}:
        # If the package cannot be imported, its tests say so.
        with suppress(Exception, pytest.skip.Exception):
            _module_of(package)


def has_package_setup(item: pytest.Item) -> bool:
    """Whether a package above an item has a setup function. pytest makes no fixture of that one."""
    with suppress(Exception, pytest.skip.Exception):
        modules = map(_module_of, _packages_above(item))
        return any(hasattr(x, "setup_module") or hasattr(x, "setUpModule") for x in modules)
    return True


def _packages_above(item: pytest.Item) -> list[pytest.Package]:
    return [node for node in item.iter_parents() if isinstance(node, pytest.Package)]


def _module_of(package: pytest.Package) -> object:
    return python.importtestmodule(package.path / "__init__.py", package.config)


def resume(session: pytest.Session) -> None:
    """Take back `shouldstop`, so that fixtures last from one item to the next again."""
    session._shouldstop = False


def discard_captured_output(config: pytest.Config) -> None:
    """Empty the files in which pytest captures output."""
    if capture := config.pluginmanager.get_plugin("capturemanager"):
        capture.read_global_capture()


def silence_terminal(config: pytest.Config) -> None:
    """Take the hooks of the terminal's plugin away. Others look it up, but nobody reads it."""
    plugins = config.pluginmanager
    if reporter := plugins.unregister(name="terminalreporter"):
        reporter.stats.clear()  # It holds the deselected tests, and a small process forks fast.
        plugins.register(_WithoutHooks(reporter), "terminalreporter")


class _WithoutHooks:
    def __init__(self, plugin: object) -> None:
        self._plugin = plugin

    def __getattr__(self, name: str) -> Any:
        return getattr(self._plugin, name)


class WorkerEvent(NamedTuple):
    """A report, a warning or another message from one of xdist's workers to its controller."""

    name: str
    details: dict[str, Any]


def worker_input(config: pytest.Config) -> dict[str, Any]:
    """Return what the controller has told this worker, or nothing if this is no xdist worker."""
    return getattr(config, "workerinput", {})


def worker_output(worker: Any) -> dict[str, Any]:
    """Return what a worker tells the controller at its end, given its config or its node."""
    return getattr(worker, "workeroutput", {})


def is_controller(config: pytest.Config) -> bool:
    """Whether this process leaves the collection and the running to xdist's workers."""
    return config.pluginmanager.has_plugin("dsession")


def send_input(node: Any, key: str, value: object) -> None:
    """Add to what a worker is told."""
    node.workerinput[key] = value
    node.workerinput["mainargv"] = list(map(printable, sys.argv))  # It may not be UTF-8.


def worker_count(config: pytest.Config) -> int:
    """Return how many workers the controller starts at first."""
    from xdist.workermanage import parse_tx_spec_config

    return len(parse_tx_spec_config(config))


def replace_worker(node: Any) -> None:
    """Start a new worker in the place of one that has finished, unless the run is to stop."""
    session = node.config.pluginmanager.get_plugin("dsession")
    if not (session.shuttingdown or session.shouldstop or node.workeroutput["shouldfail"]):
        session._clone_node(node)


def running_item(session: pytest.Session) -> pytest.Item | None:
    """Return the item that this worker began last."""
    index = getattr(_interactor(session.config), "item_index", None)
    return None if index is None else session.items[index]


def divert_events(config: pytest.Config, index: int, send: Callable[[WorkerEvent], None]) -> None:
    """In a worker's fork, which must leave the connection alone, hand an item's events on."""
    interactor = _interactor(config)
    interactor.item_index = index
    interactor.sendevent = lambda name, **details: send(WorkerEvent(name, details))


def send_event(config: pytest.Config, event: WorkerEvent) -> None:
    """Send the controller an event."""
    _interactor(config).sendevent(event.name, **event.details)


def _interactor(config: pytest.Config) -> Any:
    return next(x for x in config.pluginmanager.get_plugins() if hasattr(x, "sendevent"))
