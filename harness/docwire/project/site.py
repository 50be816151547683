"""What mkdocs.yml says about how pages render."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from docwire.findings import UsageError

SITE_FILES = ("mkdocs.yml", "mkdocs.yaml")


@dataclass(frozen=True)
class Site:
    """A MkDocs site. Its folders are absolute."""

    file: str
    docs_dir: Path
    site_dir: Path
    extensions: dict[str, dict[str, Any]]

    @property
    def has_superfences(self) -> bool:
        """Whether fences take attributes and nest."""
        return "pymdownx.superfences" in self.extensions or "pymdownx.extra" in self.extensions

    @property
    def snippets(self) -> dict[str, Any] | None:
        """The options of pymdownx.snippets, if it is on."""
        return self.extensions.get("pymdownx.snippets")


def read_site(root: Path) -> Site | None:
    """Return the site in `root`, if there is one."""
    name = next((name for name in SITE_FILES if (root / name).is_file()), None)
    if name is None:
        return None
    from docwire.project.site_file import load  # YAML slows the start of every pytest run.

    document = load(root / name, root)
    docs_dir, site_dir = (
        Path(os.path.normpath(root / str(document.get(key) or default)))
        for key, default in (("docs_dir", "docs"), ("site_dir", "site"))
    )
    return Site(name, docs_dir, site_dir, _extensions(document.get("markdown_extensions"), name))


def _extensions(entries: Any, file: str) -> dict[str, dict[str, Any]]:
    if not isinstance(entries, list | dict | None):
        raise UsageError(f"{file}:1: `markdown_extensions` must be a list or a mapping")
    extensions = {}
    for entry in [entries] if isinstance(entries, dict) else entries or []:
        named: dict[Any, Any] = entry if isinstance(entry, dict) else {str(entry): None}
        for name, options in named.items():
            module = str(name).partition(":")[0].removeprefix("markdown.extensions.")
            extensions[module.removesuffix(".extension")] = (
                options if isinstance(options, dict) else {}
            )
    return extensions
