"""Contracts and findings, as pytest's items."""

from collections.abc import Callable
from functools import cached_property
from types import ModuleType
from typing import Any, NoReturn

import pytest

from docwire.contracts.group_run import Fixtures, GroupRun, skip_reason
from docwire.findings import Finding, FindingError, printable
from docwire.pages.model import Contract, Group
from docwire.plugin.fixtures import FixtureScope, placeholder


def _refuse_fixture(name: str) -> NoReturn:
    raise pytest.fail.Exception(f'name the fixture in the tag: fixtures="{name}"')


_NO_FIXTURES = Fixtures(_refuse_fixture, lambda: None)


class ContractItem(pytest.Item):
    """One contract or, if its fixtures are parametrised, one variant of it.

    Plugins and conftest.py files often assume that every item is a test function, so this has the
    attributes of one as well.
    """

    cls = None
    instance = None

    def __init__(self, *, contract: Contract, group: Group, run: GroupRun, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.contract = contract
        self.group = group
        self.run = run
        self.originalname = contract.name
        self._scope = self.parent if isinstance(self.parent, FixtureScope) else None
        self.fixturenames: list[str] = self._scope.fixturenames if self._scope else []
        if self._scope:
            # caplog and tmp_path look on `request.node` for what pytest stores on the item.
            self.stash = self._scope.stash
            if callspec := vars(self._scope).get("callspec"):
                self.callspec = callspec
        if reason := skip_reason(contract):
            self.add_marker(pytest.mark.skip(reason=reason))
        elif contract.options.xfail:
            self.add_marker(pytest.mark.xfail(reason=contract.options.xfail, strict=True))

    @cached_property
    def obj(self) -> Callable[[], None]:
        """A function that stands for the contract. It is never called."""
        return placeholder()

    @property
    def function(self) -> Callable[[], None]:
        """The same as `obj`."""
        return self.obj

    @property
    def module(self) -> ModuleType | None:
        """The empty module that stands for the page."""
        page = self.getparent(pytest.Module)
        return page.obj if page else None

    @property
    def funcargs(self) -> dict[str, object]:
        """The values of the fixtures that are set up."""
        return self._scope.funcargs if self._scope else {}

    def setup(self) -> None:
        """Arrange for the group's run to end when pytest leaves it, before its fixtures go."""
        if self._scope:
            self._scope.current = self
        (self._scope or self).addfinalizer(self.run.close)

    def runtest(self) -> None:
        """Run the contract."""
        scope = self._scope
        fixtures = Fixtures(scope.fixture_value, scope.fixture_loop) if scope else _NO_FIXTURES
        self.run.run(self.contract, fixtures)

    def explain(self, error: BaseException) -> Finding:
        """Describe an error of the contract or of its fixtures."""
        if isinstance(error, pytest.FixtureLookupError):
            cause = f"fixture `{error.argname}` not found" if error.msg is None else error.msg
            return Finding(self.contract.where, cause, "define it in a conftest.py above the page")
        return self.run.explain(error, self.contract)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        """Show the finding, or with `--full-trace` every frame."""
        if self.config.getoption("fulltrace"):
            return super().repr_failure(excinfo, style)
        return str(self.explain(excinfo.value))

    def reportinfo(self) -> tuple[str, int, str]:
        """Place the item at its opening fence."""
        title = self.contract.id + self.name.removeprefix(self.contract.name)
        return printable(str(self.path)), self.contract.where.line - 1, title


class FindingItem(pytest.Item):
    """A fault of the page itself, which fails so that a plain `pytest` cannot miss it."""

    def __init__(self, *, finding: Finding, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.finding = finding

    def runtest(self) -> None:
        """Fail."""
        raise FindingError(self.finding.where, self.finding.cause)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> str:
        """Show the finding."""
        return str(self.finding)

    def reportinfo(self) -> tuple[str, int, str]:
        """Place the item at the fault."""
        where = self.finding.where
        return printable(str(self.path)), where.line - 1, printable(str(where))
