"""Bring pages into pytest's collection."""

import os
from collections.abc import Generator, Iterable
from fnmatch import fnmatch
from pathlib import Path

import pytest

from docwire.plugin.nodes import PageNode
from docwire.running.group_run import RunContext


class PageCollection:
    """Collects the given pages beside the project's other tests or, if `alone`, instead of them."""

    def __init__(self, context: RunContext, pages: Iterable[str], *, alone: bool) -> None:
        root = context.project.root
        self._context = context
        self._alone = alone
        self._pages = {Path(os.path.normpath(root / page)): page for page in pages}
        self._folders = {
            folder
            for parent in {page.parent for page in self._pages}
            for folder in (parent, *parent.parents)
        }

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path, config: pytest.Config) -> bool | None:
        """Enter a folder of pages even if `norecursedirs` has its name, as it has `build`."""
        if collection_path not in self._pages and collection_path not in self._folders:
            return True if self._alone else None
        here = config.invocation_params.dir
        patterns = (*(config.getoption("ignore") or ()), *(config.getoption("ignore_glob") or ()))
        return any(fnmatch(str(collection_path), str(here / pattern)) for pattern in patterns)

    @pytest.hookimpl(wrapper=True)
    def pytest_collect_file(
        self, file_path: Path, parent: pytest.Collector
    ) -> Generator[None, list[pytest.Collector], list[pytest.Collector]]:
        """Add a node for a page."""
        others = yield
        nodes = [] if self._alone else others
        if page := self._pages.get(file_path):
            node = PageNode.from_parent(
                parent,
                path=file_path,
                nodeid=page if self._alone else None,
                page=page,
                context=self._context,
                with_findings=not self._alone,  # The command reports them itself.
            )
            nodes = [*nodes, node]
        return nodes
