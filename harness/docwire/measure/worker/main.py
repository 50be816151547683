"""Start a measuring worker: confine it, and only then let pytest load the project."""

import faulthandler
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from importlib import metadata
from pathlib import Path
from typing import NoReturn

import execnet
import pytest

from docwire.contracts.scratch import scratch_folder
from docwire.findings import UsageError, shortened
from docwire.measure.confinement.workspace import Workspace
from docwire.measure.requests import WorkerPlan
from docwire.measure.trial.tracing import hide_tracers
from docwire.measure.worker.inputs import WorkerInputs
from docwire.measure.worker.server import TrialServer
from docwire.plugin.arguments import common_arguments, page_arguments
from docwire.project.layout import Project

# Nobody reads a trial's explanation of a failed assert, and its output must be captured.
_OWN_ARGUMENTS = ("-q", "--assert=plain", "--capture=fd", "--maxfail=0")


def serve(channel: execnet.Channel, folder: str, plan: WorkerPlan) -> NoReturn:
    """Answer requests until the command hangs up. Work in `folder`, which is yet to be made."""
    with suppress(PermissionError):
        os.setsid()  # Outlive a closed terminal, so that the trials' processes can still be found.
    lasting = ExitStack()  # It is never closed: the reaper cleans up when this process has gone.
    if not os.path.isdir(os.path.dirname(folder)):  # The command is on another machine.
        folder = os.path.join(lasting.enter_context(scratch_folder()), "0")
    try:
        failure = _run(channel, folder, plan)
    except UsageError as error:
        failure = error
    except OSError as error:
        failure = UsageError(f"a measuring worker cannot work in {folder}: {error}")
    with suppress(OSError):
        for _ in channel:
            channel.send(pickle.dumps(failure))
    os._exit(0)


def _run(channel: execnet.Channel, folder: str, plan: WorkerPlan) -> UsageError:
    """Serve, and return the error to give in reply to any request that is left."""
    os.mkdir(folder)
    log = os.open(log_path := Path(folder, "log"), os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(log, 1)
    os.dup2(log, 2)
    faulthandler.enable(log)
    if not Path.cwd().is_relative_to(plan.root):
        os.chdir(plan.root)
    named = (os.path.normpath(plan.root / x.partition("::")[0]) for x in (*plan.pages, *plan.tests))
    inputs = WorkerInputs(is_watched=plan.is_watched)
    workspace = Workspace(plan.root, folder, {os.getcwd(), *named}, plan.catalog.allow)
    project = Project.around(workspace.copy.root)
    hide_tracers()
    server = TrialServer(channel, plan, workspace, inputs, project.settings.timeout, log)
    arguments = [*_arguments(project, plan, workspace), *_OWN_ARGUMENTS]
    inputs.start(workspace, counts_collection=bool(plan.tests), is_traced=plan.is_first)
    server.limit_import()
    pytest.main(arguments, [server])
    sys.stdout.flush()
    sys.stderr.flush()
    said = workspace.copy.real(log_path.read_text(errors="replace"))
    return UsageError(f"pytest could not start the measurement\n{shortened(said)}".strip())


def _arguments(project: Project, plan: WorkerPlan, workspace: Workspace) -> Iterator[str]:
    if plan.tests:  # These are collected as a plain `pytest` would, with the project's options.
        yield from (os.path.join(".", os.path.relpath(project.root / x)) for x in plan.tests)
        yield from (f"--deselect={x.removeprefix('./')}" for x in plan.catalog.deselect)
    else:
        yield from page_arguments(project, plan.pages)
    if metadata.entry_points(group="pytest11", name="pytest_cov"):
        yield from ("-p", "pytest_cov", "--no-cov")  # Its tracer would take the place of ours.
    yield from common_arguments(project, workspace.temporary)
    yield from (x.replace(f"{plan.root}/", f"{project.root}/") for x in plan.arguments)
