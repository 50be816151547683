"""The pytest plugin. Every pytest run imports this, so it loads the rest only when needed."""

from pathlib import Path

import pytest

DRIVER = "docwire-driver"
"""The plugin, and the key in a worker's input, through which the command makes its request."""


def pytest_configure(config: pytest.Config) -> None:
    """Wake up for the `docwire` command, a `[tool.docwire]` table or a named Markdown file."""
    driver = config.pluginmanager.get_plugin(DRIVER)
    request = driver.request if driver else getattr(config, "workerinput", {}).get(DRIVER)
    names_a_page = any(arg.partition("::")[0].lower().endswith(".md") for arg in config.args)
    if request or names_a_page or _mentions_docwire(config.rootpath):
        from docwire.plugin.activation import activate

        activate(config, request, names_a_page=names_a_page)


def _mentions_docwire(start: Path) -> bool:
    files = (folder / "pyproject.toml" for folder in (start, *start.parents))
    return any(file.is_file() and b"docwire" in file.read_bytes() for file in files)
