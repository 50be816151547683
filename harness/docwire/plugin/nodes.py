"""A page, as a node of pytest's tree."""

import os
from collections.abc import Iterator
from functools import partial
from types import ModuleType
from typing import Any

import pytest

from docwire.contracts.git import remove_repository_variables
from docwire.contracts.group_run import GroupRun, RunContext
from docwire.pages.model import PassedOver
from docwire.pages.reader import read_page
from docwire.plugin.fixtures import FixtureScope, fixture_scopes, may_want_fixtures
from docwire.plugin.items import ContractItem, FindingItem


class PageNode(pytest.Module):
    """A page. It is a Module so that module-scoped fixtures last for one page."""

    def __init__(
        self, *, page: str, context: RunContext, with_findings: bool, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.obj = ModuleType(page)
        self.passed_over: tuple[PassedOver, ...] = ()
        self._page = page
        self._context = context
        self._with_findings = with_findings

    def setup(self) -> None:
        """Hide git's variables from the page's contracts and fixtures, but not from other tests."""
        self.addfinalizer(partial(os.environ.update, remove_repository_variables()))

    def collect(self) -> Iterator[pytest.Item]:
        """Yield an item for each variant of each contract, with those of a group side by side."""
        has_autouse = bool(FixtureScope.of(self, name="probe").fixturenames)
        page = read_page(self._context.project, self._page)
        self.passed_over = page.passed_over
        for number, finding in enumerate(page.findings if self._with_findings else (), 1):
            yield FindingItem.from_parent(self, name=f"finding:{number}", finding=finding)
        for group in page.groups:
            parents: list[tuple[Any, str]] = [(self, "")]
            # Setting up fixtures costs as much as a small contract, so it is done only if needed.
            if has_autouse or len(group) > 1 or may_want_fixtures(group[0]):
                parents = [(scope, scope.suffix) for scope in fixture_scopes(self, group)]
            for parent, suffix in parents:
                run = GroupRun(group, self._context)
                for contract in group:
                    yield ContractItem.from_parent(
                        parent,
                        name=contract.name + suffix,
                        nodeid=f"{self.nodeid}::{contract.name}{suffix}",
                        contract=contract,
                        group=group,
                        run=run,
                    )
