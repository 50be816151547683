"""Bring pages into pytest's collection."""

import os
import re
from collections.abc import Generator, Iterable
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

import pytest

from docwire.contracts.group_run import RunContext
from docwire.findings import inert, printable
from docwire.pages.passed_over import passed_over_line
from docwire.pages.reader import read_page
from docwire.plugin import PROPOSE_OUTPUT, private
from docwire.plugin.items import ContractItem
from docwire.plugin.nodes import PageNode


class PageCollection:
    """Collects the given pages beside the project's other tests or, if `alone`, instead of them."""

    def __init__(self, context: RunContext, pages: Iterable[str], *, alone: bool) -> None:
        root = context.project.root
        self._context = context
        self._alone = alone
        self._nodes: list[PageNode] = []
        names = map(os.fsdecode, pages)
        self._pages = {Path(os.path.normpath(root / page)): page for page in names}
        self._folders = {
            folder
            for parent in {page.parent for page in self._pages}
            for folder in (parent, *parent.parents)
        }

    def pytest_configure(self, config: pytest.Config) -> None:
        """Pass on the pytest settings that running a contract depends on."""
        self._context.doctest_settings = partial(private.doctest_settings, config)
        self._context.proposes_output = config.getoption(PROPOSE_OUTPUT)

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
            # xdist can send only valid Unicode, and a file's name need not be.
            is_plain = printable(page) == page
            node = PageNode.from_parent(
                parent,
                path=file_path,
                nodeid=printable(page) if self._alone or not is_plain else None,
                page=page,
                context=self._context,
                with_findings=not self._alone,  # The command reports them itself.
            )
            self._nodes.append(node)
            nodes = [*nodes, node]
        return nodes

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> None:
        """Let `-k` take the ids that `list` shows. A whole id selects that contract alone.

        pytest matches any part of a keyword, so `page.md::retry` would select `retry-2` too.
        """
        contracts = [item for item in items if isinstance(item, ContractItem)]
        ids = {item: item.nodeid.lower().partition("[")[0] for item in contracts}
        named = {*re.findall(r"[^\s()]+", config.getoption("keyword").lower())} & {*ids.values()}
        for item, own in ids.items():
            if own in named or not any(other in own for other in named):
                item.extra_keyword_matches.add(item.nodeid)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        """Under plain pytest, say what was passed over. The `docwire` command does that itself."""
        config, project = terminalreporter.config, self._context.project
        if self._alone or private.worker_input(config):
            return
        blocks = [each for node in self._nodes for each in node.passed_over]
        if private.is_controller(config):  # Only xdist's workers have collected.
            given = [config.invocation_params.dir / each.partition("::")[0] for each in config.args]
            blocks = [
                each
                for file, page in self._pages.items()
                if any(map(file.is_relative_to, given))
                for each in read_page(project, page).passed_over
            ]
        is_whole_project = config.args_source is not pytest.Config.ArgsSource.ARGS
        if line := passed_over_line(blocks, project.omissions() if is_whole_project else ()):
            terminalreporter.write_line(inert(printable(f"docwire: {line}")))
