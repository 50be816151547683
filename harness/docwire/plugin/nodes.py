"""A page, as a node of pytest's tree."""

from collections.abc import Iterator
from types import ModuleType
from typing import Any

import pytest

from docwire.pages.reader import read_page
from docwire.plugin.items import ContractItem, FindingItem, FixtureScope, may_want_fixtures
from docwire.running.group_run import GroupRun, RunContext


class PageNode(pytest.Module):
    """A page. It is a Module so that module-scoped fixtures last for one page."""

    def __init__(
        self, *, page: str, context: RunContext, with_findings: bool, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.obj = ModuleType(page)
        self._page = page
        self._context = context
        self._with_findings = with_findings

    def collect(self) -> Iterator[pytest.Item]:
        """Yield one item for each contract, those of a group side by side."""
        has_autouse = bool(FixtureScope.from_parent(self, name="probe").fixturenames)
        page = read_page(self._context.project, self._page)
        for number, finding in enumerate(page.findings if self._with_findings else (), 1):
            yield FindingItem.from_parent(self, name=f"finding:{number}", finding=finding)
        for group in page.groups:
            parent: Any = self
            # Fixtures cost as much as a small contract, so one that has none goes without.
            if has_autouse or len(group) > 1 or may_want_fixtures(group[0]):
                name = group[0].options.group or group[0].name
                parent = FixtureScope.from_parent(self, name=name, group=group)
            run = GroupRun(group, self._context)
            for contract in group:
                yield ContractItem.from_parent(
                    parent,
                    name=contract.name,
                    nodeid=f"{self.nodeid}::{contract.name}",
                    contract=contract,
                    group=group,
                    run=run,
                )
