"""What mkdocs.yml says about how pages render, read without importing anything that it names."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from yaml_env_tag import construct_env_tag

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


class _Loader(yaml.SafeLoader):
    """Reads every tag that we do not know as the text that it holds."""


def _relative(_loader: _Loader, node: yaml.Node) -> str:
    return f"!relative {node.value}".strip()


_Loader.add_constructor("!ENV", construct_env_tag)
_Loader.add_constructor("!relative", _relative)
_Loader.add_multi_constructor("", lambda _loader, tag, _node: tag)


def read_site(root: Path) -> Site | None:
    """Return the site in `root`, if there is one."""
    name = next((name for name in SITE_FILES if (root / name).is_file()), None)
    if name is None:
        return None
    document = _load(root / name, root, ())
    docs_dir, site_dir = (
        Path(os.path.normpath(root / str(document.get(key) or default)))
        for key, default in (("docs_dir", "docs"), ("site_dir", "site"))
    )
    return Site(name, docs_dir, site_dir, _extensions(document.get("markdown_extensions"), name))


def _load(file: Path, root: Path, heirs: tuple[Path, ...]) -> dict[str, Any]:
    name = os.path.relpath(file, root)
    if file in heirs:
        raise UsageError(f"{name}:1: INHERIT leads back to this file")
    try:
        document = yaml.load(file.read_text(encoding="utf-8-sig"), _Loader) or {}
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UsageError(f"{name}:{line}: not valid YAML: {error.problem}") from None
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise UsageError(f"{name}:1: cannot be read: {error}") from None
    if not isinstance(document, dict):
        raise UsageError(f"{name}:1: must be a mapping of settings")
    if "INHERIT" not in document:
        return document
    parent = (file.parent / str(document["INHERIT"])).resolve()
    return _merged(_load(parent, root, (*heirs, file)), document)


def _merged(parent: dict[str, Any], child: dict[str, Any]) -> dict[str, Any]:
    """Merge as MkDocs does: mappings key by key, while a list replaces its parent's."""
    merged = parent | child
    for key in parent.keys() & child.keys():
        if isinstance(parent[key], dict) and isinstance(child[key], dict):
            merged[key] = _merged(parent[key], child[key])
    return merged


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
