"""The arguments with which the command starts pytest."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import pytest

from docwire.plugin import private
from docwire.plugin.pytest_file import settings_arguments
from docwire.project.layout import Project

_NEEDED_PLUGINS = {"", "capture", "docwire", "terminal", "xdist", "xdist.plugin"}
_MOST_JOBS = 8
"""Every worker reads every page, so more workers than this are seldom faster."""


@dataclass(frozen=True)
class PytestOptions:
    """What the user asked of pytest."""

    jobs: int | None = None
    arguments: Sequence[str] = ()

    def most_workers(self) -> int:
        """Return how many workers to start on this machine, if there is work for them all."""
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return self.jobs or min(cores or 1, _MOST_JOBS)

    def gateways(self, flag: str = "--tx") -> list[str]:
        """Return the gateways that the user's own arguments name, with `4*popen` as four."""
        words = [part for each in self.arguments for part in each.split("=", each.startswith("-"))]
        specs = []
        for spec in (value for name, value in pairwise(words) if name == flag):
            count, _, rest = spec.partition("*")
            specs += [rest] * int(count) if count.isdecimal() else [spec]
        return specs


def page_arguments(project: Project, pages: Sequence[str]) -> list[str]:
    """Return the arguments that make pytest collect some pages, and all of their contracts."""
    # With no page there is still a library to describe, and some path must be named.
    paths = project.tops(pages) or [project.root]
    # The project's own options are for its own tests, and might deselect contracts.
    os.environ.pop("PYTEST_ADDOPTS", None)
    named = (os.path.join(".", os.path.relpath(path)) for path in paths)
    return [*named, "-o", "addopts=", "-o", "log_file="]  # That log belongs to the tests' run.


def common_arguments(project: Project, scratch: str) -> list[str]:
    """Return the arguments of every session."""
    settings = settings_arguments(project.root, scratch)
    return [
        f"--rootdir={project.root}",
        *_plugin_arguments(project, settings[1] if settings else None),
        *("-p", "docwire", "-p", "xdist", "--no-header"),
        *settings,
        # We are a plugin too, and were imported before pytest could rewrite our asserts.
        *("-W", "ignore::pytest.PytestAssertRewriteWarning"),
    ]


def _plugin_arguments(project: Project, file: str | None) -> list[str]:
    """Return the `-p` options of `addopts`, without which a project's plugins may not work."""
    try:
        words = private.configured_addopts(project.root, file)
    except (pytest.UsageError, pytest.fail.Exception, ValueError, TypeError):
        return []  # pytest reports what is wrong with its settings.
    names = [
        following if word == "-p" else word[2:]
        for word, following in pairwise([*words, ""])
        if word.startswith("-p")
    ]
    kept = [name for name in names if name.strip().removeprefix("no:") not in _NEEDED_PLUGINS]
    if any(not name.startswith("no:") for name in kept):
        sys.path.append(str(project.root))  # The plugin may be a module of the project.
    return [f"-p{name}" for name in kept]
