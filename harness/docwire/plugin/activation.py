"""Register the parts of the plugin that this process needs."""

import os
import sys
from functools import partial
from pathlib import Path

import pytest

from docwire.contracts.group_run import RunContext
from docwire.findings import UsageError
from docwire.plugin import reporting
from docwire.plugin.asserts import record_asserts
from docwire.plugin.cleanup import ProcessCleanup
from docwire.plugin.collection import PageCollection
from docwire.plugin.request import Request
from docwire.project.layout import Project, is_markdown
from docwire.project.settings import read_settings


def activate(config: pytest.Config, request: Request | None, *, names_a_page: bool) -> None:
    """Serve the command's request or, without one, join an ordinary pytest run."""
    try:
        folders = (config.rootpath, *config.rootpath.parents)
        is_configured = any(map(read_settings, folders))
        if not (request or names_a_page or is_configured):
            return
        project = Project.around(config.rootpath)
        pages = (
            request["pages"] if request else _pages(config, project, is_configured=is_configured)
        )
    except UsageError as error:
        raise pytest.UsageError(f"docwire: {error}") from None
    # Last, so that a library in the root imports without an install but never shadows one.
    sys.path.append(str(project.root))
    context = RunContext(project, partial(record_asserts, config), home=os.getcwd())
    if request and os.path.isdir(request["scratch"]):  # It is not, on another machine.
        context.scratch = request["scratch"]
    register = config.pluginmanager.register
    if not (request and request.get("runs_tests")):
        register(PageCollection(context, pages, alone=request is not None))
    register(ProcessCleanup(context))
    if request and "channel" in request:
        from docwire.measure.worker.server import TrialServer

        register(TrialServer(context, request))
    else:
        register(reporting)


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
