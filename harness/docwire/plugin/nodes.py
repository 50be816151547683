"""A page, its contracts and its findings, as nodes of pytest's tree."""

from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from docwire.findings import Finding, FindingError
from docwire.pages.model import Contract, Group
from docwire.pages.reader import read_page
from docwire.plugin import private
from docwire.running.group_run import Conditions, GroupRun, skip_reason


class PageNode(pytest.Module):
    """A page. It is a Module so that module-scoped fixtures last for one page."""

    def __init__(
        self, *, page: str, conditions: Conditions, with_findings: bool, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.obj = ModuleType(page)
        self._page = page
        self._conditions = conditions
        self._with_findings = with_findings

    def collect(self) -> Iterator[pytest.Item]:
        """Yield one item for each contract, those of a group side by side."""
        page = read_page(self._conditions.project, self._page)
        for number, finding in enumerate(page.findings if self._with_findings else (), 1):
            yield FindingItem.from_parent(self, name=f"finding:{number}", finding=finding)
        if not page.groups:
            return
        has_autouse = bool(FixtureScope.from_parent(self, name="probe").fixturenames)
        for group in page.groups:
            parent: Any = self
            # Fixtures cost as much as a small contract, so one that has none goes without.
            if has_autouse or len(group) > 1 or _may_want_fixtures(group[0]):
                name = group[0].options.group or group[0].name
                parent = FixtureScope.from_parent(self, name=name, group=group)
            run = GroupRun(group, self._conditions)
            for contract in group:
                yield ContractItem.from_parent(
                    parent,
                    name=contract.name,
                    nodeid=f"{self.nodeid}::{contract.name}",
                    contract=contract,
                    group=group,
                    run=run,
                )


def _may_want_fixtures(contract: Contract) -> bool:
    return bool(contract.options.fixtures) or any(
        "def test_" in line.text for line in contract.code
    )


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
        if self._scope is None:
            raise pytest.fail.Exception(f'name the fixture in the tag: fixtures="{name}"')
        return private.fixture_value(self._scope, name)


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
