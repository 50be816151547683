"""Give a group of contracts its pytest fixtures, once for each set of parameters."""

import ast
import re
from collections.abc import Callable, Coroutine, Iterator
from contextlib import suppress
from typing import Any, Self

import pytest

from docwire.contracts.group_run import skip_reason
from docwire.contracts.isolation import CoroutineRunner
from docwire.contracts.shown import parse
from docwire.pages.model import Contract, Group
from docwire.plugin import private


def placeholder(*fixtures: str) -> Callable[[], None]:
    """Return a new function that asks for fixtures, to stand where pytest expects a test."""

    def contract() -> None:
        """A documentation contract."""
        raise NotImplementedError

    return pytest.mark.usefixtures(*fixtures)(contract) if fixtures else contract


class FixtureScope(pytest.Function):
    """The parent of a group's items, and what fixtures see as `request.node`.

    pytest keeps a parent set up from one of its children to the next, so function-scoped fixtures
    last for the whole group, as the module and the directory do. It is never run itself.
    """

    current: pytest.Item | None = None
    """The child that is running."""

    @classmethod
    def of(cls, page: pytest.Module, *fixtures: str, **arguments: Any) -> Self:
        """Return a scope with these fixtures and the page's autouse ones."""
        return cls.from_parent(page, callobj=placeholder(*fixtures), **arguments)

    @property
    def suffix(self) -> str:
        """The parameters as a node id shows them, such as `[sqlite]`."""
        return self.name.removeprefix(self.originalname)

    def setup(self) -> None:
        """Set fixtures up afresh: in a random order the group is entered more than once."""
        private.renew_request(self)
        super().setup()

    def fixture_value(self, name: str) -> Any:
        """Return a fixture, and set it up if that has not been done."""
        return private.fixture_value(self, name)

    def fixture_loop(self) -> CoroutineRunner | None:
        """Return a way to run a coroutine where anyio or pytest-asyncio ran the async fixtures."""
        if runner := private.pytest_asyncio_runner(self):
            return runner.run
        has_anyio = any(map(self.config.pluginmanager.has_plugin, ("anyio", "anyio.pytest_plugin")))
        return self._run_as_test if has_anyio and self.funcargs.get("anyio_backend") else None

    def _run_as_test(self, coroutine: Coroutine[Any, Any, Any]) -> None:
        async def test() -> None:
            await coroutine

        original, self.obj = self.obj, test
        try:
            self.ihook.pytest_pyfunc_call(pyfuncitem=self)
        finally:
            self.obj = original

    def __getattr__(self, name: str) -> Any:
        """Let fixtures read what a hook has put on the item, such as its report."""
        if name.startswith("_") or self.current is None:
            raise AttributeError(name)
        return getattr(self.current, name)


def may_want_fixtures(contract: Contract) -> bool:
    """Whether a contract names a fixture, or has a test function that might."""
    return bool(contract.options.fixtures) or _has_tests(contract)


def fixture_scopes(page: pytest.Module, group: Group) -> list[FixtureScope]:
    """Return a scope for each variant of a group: just one, unless a fixture is parametrised."""
    name = group[0].options.group or group[0].name
    runnable = [contract for contract in group if not skip_reason(contract)]
    named = [fixture for contract in runnable for fixture in contract.options.fixtures]
    # A test function's fixtures are set up when it is called, unless they need parametrising.
    if of_tests := [fixture for contract in runnable for fixture in _test_parameters(contract)]:
        variants = private.variants(page, name, placeholder(*named, *of_tests))
        if variants[0]["callspec"]:
            return [FixtureScope.of(page, *named, *of_tests, **each) for each in variants]
    variants = private.variants(page, name, placeholder(*named))
    return [FixtureScope.of(page, *named, **each) for each in variants]


def _has_tests(contract: Contract) -> bool:
    return any("def test_" in line.text for line in contract.code)


def _test_parameters(contract: Contract) -> Iterator[str]:
    """Yield the required parameters of the test functions that the block leaves for us to call."""
    if not _has_tests(contract):
        return
    text = "\n".join(line.text for line in contract.code)
    with suppress(SyntaxError, ValueError):  # Running the contract reports it.
        for node in parse(contract.code).body:
            if (
                isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
                and node.name.startswith("test_")
                and not node.decorator_list
                and len(re.findall(rf"\b{node.name}\b", text)) == 1
            ):
                required = len(node.args.args) - len(node.args.defaults)
                yield from (parameter.arg for parameter in node.args.args[:required])
