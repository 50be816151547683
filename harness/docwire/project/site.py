"""What a site's configuration says about how its pages render."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from docwire.findings import UsageError

SITE_FILES = ("mkdocs.yml", "mkdocs.yaml", "zensical.toml")
_ALWAYS_EXCLUDED = ".*\n/templates/"


@dataclass(frozen=True)
class Site:
    """A MkDocs or Zensical site. Its folders are absolute."""

    file: str
    """The configuration file, as a path from the project's root."""
    folder: Path
    docs_dir: Path
    site_dir: Path
    extensions: dict[str, dict[str, Any]]
    exclude_docs: str = ""
    draft_docs: str = ""

    @property
    def has_superfences(self) -> bool:
        """Whether fences take attributes and nest."""
        return "pymdownx.superfences" in self.extensions or "pymdownx.extra" in self.extensions

    @property
    def snippets(self) -> dict[str, Any] | None:
        """The options of pymdownx.snippets, if it is on."""
        return self.extensions.get("pymdownx.snippets")

    def builds(self, page: Path) -> bool:
        """Whether the built site has a page of `docs_dir`, which may be excluded or a draft."""
        if page.name == "README.md" and page.with_name("index.md").exists():
            return False  # Both would be index.html, and MkDocs keeps index.md.
        name = page.relative_to(self.docs_dir).as_posix()
        patterns = (f"{_ALWAYS_EXCLUDED}\n{self.exclude_docs}", self.draft_docs)
        return not any(_matcher(each)(name) for each in patterns)


def read_site(root: Path, file: str = "") -> Site | None:
    """Return the site that `file` configures, or by default the site in `root`, if any."""
    name = file or next((name for name in SITE_FILES if (root / name).is_file()), None)
    if name is None:
        return None
    from docwire.project.site_file import load  # YAML slows the start of every pytest run.

    path = Path(os.path.normpath(root / name))
    document = load(path, root)
    docs_dir, site_dir = (
        Path(os.path.normpath(path.parent / str(document.get(key) or default)))
        for key, default in (("docs_dir", "docs"), ("site_dir", "site"))
    )
    extensions = _extensions(document.get("markdown_extensions"), name)
    excluded, drafts = (str(document.get(key) or "") for key in ("exclude_docs", "draft_docs"))
    return Site(name, path.parent, docs_dir, site_dir, extensions, excluded, drafts)


@cache
def _matcher(patterns: str) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(patterns.splitlines()).match_file
    except ValueError as error:
        raise UsageError(f"the site's `exclude_docs` or `draft_docs` is wrong: {error}") from None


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
