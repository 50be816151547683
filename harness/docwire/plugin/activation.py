"""Register the parts of the plugin that this process needs."""

import os
import sys
from functools import partial
from pathlib import Path

import pytest

from docwire.contracts.group_run import RunContext
from docwire.findings import UsageError
from docwire.plugin import private, reporting
from docwire.plugin.asserts import record_asserts
from docwire.plugin.assignment import Assignment
from docwire.plugin.cleanup import ProcessCleanup
from docwire.plugin.collection import PageCollection
from docwire.project.layout import Project, is_markdown
from docwire.project.settings import read_settings

CONTEXT = pytest.StashKey[RunContext]()


def activate(config: pytest.Config, assignment: Assignment | None, *, names_a_page: bool) -> None:
    """Serve the command's assignment or, without one, join an ordinary pytest run."""
    try:
        folders = (config.rootpath, *config.rootpath.parents)
        is_configured = any(map(read_settings, folders))
        if not (assignment or names_a_page or is_configured):
            return
        project = Project.around(config.rootpath)
        pages = (
            assignment["pages"]
            if assignment
            else _pages(config, project, is_configured=is_configured)
        )
    except UsageError as error:
        raise pytest.UsageError(f"docwire: {error}") from None
    # Last, so that a library in the root imports without an install but never shadows one.
    sys.path.append(str(project.root))
    context = RunContext(project, partial(record_asserts, config), home=os.getcwd())
    if assignment and os.path.isdir(assignment["scratch"]):  # It is not, on another machine.
        context.scratch = assignment["scratch"]
    config.stash[CONTEXT] = context
    register = config.pluginmanager.register
    if not (assignment and assignment.get("runs_tests")):
        register(PageCollection(context, pages, alone=assignment is not None))
    if assignment and assignment.get("is_measuring"):
        return
    register(ProcessCleanup(context))
    register(reporting)
    if assignment and private.worker_input(config):
        from docwire.plugin.page_forks import PageForks

        register(PageForks(context))


def _pages(config: pytest.Config, project: Project, *, is_configured: bool) -> list[str]:
    pages = project.page_paths() if is_configured else []
    if config.args_source is pytest.Config.ArgsSource.TESTPATHS:
        # `testpaths` says where the project's own tests are; it must not hide the contracts.
        given = [Path(config.rootpath, arg) for arg in config.args]
        config.args += [
            str(top)
            for top in project.tops(pages)
            if not any(top.is_relative_to(path) for path in given)
        ]
    named = (config.invocation_params.dir / arg.partition("::")[0] for arg in config.args)
    return [*pages, *(project.relative(path) for path in named if is_markdown(path.name))]
