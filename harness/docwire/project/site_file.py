"""Read mkdocs.yml as MkDocs does, without importing anything that it names."""

import os
from pathlib import Path
from typing import Any

import yaml
from yaml_env_tag import construct_env_tag

from docwire.findings import UsageError


class _Loader(yaml.SafeLoader):
    """Reads every tag that we do not know as the text that it holds."""


def _relative(_loader: _Loader, node: yaml.Node) -> str:
    return f"!relative {node.value}".strip()


_Loader.add_constructor("!ENV", construct_env_tag)
_Loader.add_constructor("!relative", _relative)
_Loader.add_multi_constructor("", lambda _loader, tag, _node: tag)


def load(file: Path, root: Path, heirs: tuple[Path, ...] = ()) -> dict[str, Any]:
    """Return the settings, with those that they inherit."""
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
    return _merged(load(parent, root, (*heirs, file)), document)


def _merged(parent: dict[str, Any], child: dict[str, Any]) -> dict[str, Any]:
    """Merge as MkDocs does: mappings key by key, while a list replaces its parent's."""
    merged = parent | child
    for key in parent.keys() & child.keys():
        if isinstance(parent[key], dict) and isinstance(child[key], dict):
            merged[key] = _merged(parent[key], child[key])
    return merged
