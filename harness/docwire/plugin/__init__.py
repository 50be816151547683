"""The pytest plugin. Every pytest run imports this, so it loads the rest only when needed."""

import argparse
import re
from pathlib import Path

import pytest

from docwire.plugin import private

DRIVER = "docwire-driver"
"""The plugin, and the key in a worker's input, through which the command gives its assignment."""
PROPOSE_OUTPUT = "--docwire-propose-output"
"""The option by which `docwire update --add-output` asks workers for new `#>` comments."""


def pytest_addoption(parser: pytest.Parser) -> None:
    """Declare the option that only the command uses."""
    parser.addoption(PROPOSE_OUTPUT, action="store_true", help=argparse.SUPPRESS)


def pytest_configure(config: pytest.Config) -> None:
    """Activate for the `docwire` command, a `[tool.docwire]` table or a named Markdown file."""
    driver = config.pluginmanager.get_plugin(DRIVER)
    assignment = driver.assignment if driver else private.worker_input(config).get(DRIVER)
    names_a_page = any(arg.partition("::")[0].lower().endswith(".md") for arg in config.args)
    if assignment or names_a_page or _mentions_docwire(config.rootpath):
        from docwire.plugin.activation import activate

        activate(config, assignment, names_a_page=names_a_page)


def _mentions_docwire(start: Path) -> bool:
    """Match loosely, so that a misspelt table is reported and does not turn the plugin off."""
    files = (folder / "pyproject.toml" for folder in (start, *start.parents))
    return any(
        file.is_file() and re.search(rb"(?i)doc.?w|wire", file.read_bytes()) for file in files
    )
