"""Contracts and findings, as pytest's items."""

from pathlib import Path
from typing import Any, NoReturn

import pytest

from docwire.findings import Finding, FindingError
from docwire.pages.model import Contract, Group
from docwire.plugin import private
from docwire.running.group_run import GroupRun, skip_reason


def may_want_fixtures(contract: Contract) -> bool:
    """Whether a contract names a fixture, or has a test function that might."""
    return bool(contract.options.fixtures) or any(
        "def test_" in line.text for line in contract.code
    )


def refuse_fixture(name: str) -> NoReturn:
    """Fail a contract that asks for a fixture which was not set up for it."""
    raise pytest.fail.Exception(f'name the fixture in the tag: fixtures="{name}"')


class FixtureScope(pytest.Function):
    """The parent of a group's items, and what fixtures see as `request.node`.

    pytest keeps a parent set up from one of its children to the next, so function-scoped fixtures
    last for the whole group, as the module and the directory do. It is never run itself.
    """

    def __init__(self, *, group: Group = (), **kwargs: Any) -> None:
        def contract() -> None:
            raise NotImplementedError

        self.current: pytest.Item | None = None
        if names := [
            name for each in group if not skip_reason(each) for name in each.options.fixtures
        ]:
            contract = pytest.mark.usefixtures(*names)(contract)
        super().__init__(callobj=contract, **kwargs)

    def setup(self) -> None:
        """Set fixtures up afresh: in a random order the group is entered more than once."""
        private.renew_request(self)
        super().setup()

    def __getattr__(self, name: str) -> Any:
        """Let fixtures read what a hook has put on the item, such as its report."""
        if name.startswith("_") or name == "current" or self.current is None:
            raise AttributeError(name)
        return getattr(self.current, name)


class ContractItem(pytest.Item):
    """One contract."""

    def __init__(self, *, contract: Contract, group: Group, run: GroupRun, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.contract = contract
        self.group = group
        self.run = run
        self._scope = self.parent if isinstance(self.parent, FixtureScope) else None
        if self._scope:
            # caplog and tmp_path look on `request.node` for what pytest stores on the item.
            self.stash = self._scope.stash
        if reason := skip_reason(contract):
            self.add_marker(pytest.mark.skip(reason=reason))
        elif contract.options.xfail:
            self.add_marker(pytest.mark.xfail(reason=contract.options.xfail, strict=True))

    def setup(self) -> None:
        """End the run when pytest leaves the group, before its fixtures go."""
        if self._scope:
            self._scope.current = self
        (self._scope or self).addfinalizer(self.run.close)

    def runtest(self) -> None:
        """Run the contract."""
        self.run.run(self.contract, self._fixture)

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

    def reportinfo(self) -> tuple[Path, int, str]:
        """Place the item at its opening fence."""
        return self.path, self.contract.where.line - 1, self.contract.id

    def _fixture(self, name: str) -> Any:
        return private.fixture_value(self._scope, name) if self._scope else refuse_fixture(name)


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

    def reportinfo(self) -> tuple[Path, int, str]:
        """Place the item at the fault."""
        return self.path, self.finding.where.line - 1, str(self.finding.where)
