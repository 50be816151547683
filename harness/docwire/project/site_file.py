"""Read mkdocs.yml or zensical.toml as its builder does, but import nothing that it names."""

import os
import tomllib
from pathlib import Path
from typing import Any

import yaml
from yaml_env_tag import construct_env_tag

from docwire.findings import UsageError
from docwire.project.references import Reference

# Zensical turns these on when a site lists no extension. Only those that matter to us are here.
_ZENSICAL_DEFAULTS = (
    "attr_list footnotes toc pymdownx.arithmatex pymdownx.betterem pymdownx.caret pymdownx.emoji "
    "pymdownx.inlinehilite pymdownx.keys pymdownx.magiclink pymdownx.mark pymdownx.smartsymbols "
    "pymdownx.superfences pymdownx.tilde"
)
_PACKAGES = ("markdown", "markdown.extensions", "pymdownx", "pymdownx.blocks", "zensical")


class _Loader(yaml.SafeLoader):
    """Reads every tag that we do not know as the text that it holds."""


def _relative(_loader: _Loader, node: yaml.Node) -> str:
    return f"!relative {node.value}".strip()


def _call(loader: _Loader, name: str, node: yaml.Node) -> Reference:
    if isinstance(node, yaml.SequenceNode):
        return Reference(name, (loader.construct_sequence(node, deep=True), {}))
    parts = loader.construct_mapping(node, deep=True) if isinstance(node, yaml.MappingNode) else {}
    return Reference(name, (parts.get("args", []), parts.get("kwds", {})))


_Loader.add_multi_constructor("tag:yaml.org,2002:python/object/apply:", _call)
_Loader.add_multi_constructor(
    "tag:yaml.org,2002:python/name:", lambda _l, name, _n: Reference(name)
)
_Loader.add_constructor("!ENV", construct_env_tag)
_Loader.add_constructor("!relative", _relative)
_Loader.add_multi_constructor("", lambda _loader, tag, _node: tag)


def load(file: Path, root: Path, children: tuple[Path, ...] = ()) -> dict[str, Any]:
    """Return the settings, with those that they inherit."""
    name = os.path.relpath(file, root)
    if file in children:
        raise UsageError(f"{name}:1: INHERIT leads back to this file")
    try:
        text = file.read_text(encoding="utf-8-sig")
        if file.suffix == ".toml":
            return _zensical(tomllib.loads(text))
        document = yaml.load(text, _Loader) or {}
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
    return _merged(load(parent, root, (*children, file)), document)


def _zensical(document: dict[str, Any]) -> dict[str, Any]:
    """Return the settings of zensical.toml in the shape that mkdocs.yml has."""
    settings = document.get("project", document)
    if not isinstance(settings, dict):
        raise ValueError("`project` must be a table")
    defaults: dict[str, Any] = {name: {} for name in _ZENSICAL_DEFAULTS.split()}
    defaults["pymdownx.emoji"] = {"emoji_index": "zensical.extensions.emoji.twemoji"}
    defaults["pymdownx.emoji"]["emoji_generator"] = "zensical.extensions.emoji.to_svg"
    extensions = settings.get("markdown_extensions", defaults)
    if isinstance(extensions, dict):
        for package in _PACKAGES:  # TOML reads `pymdownx.snippets` as a table within a table.
            if isinstance(extensions.get(package), dict):
                members = extensions.pop(package)
                extensions |= {f"{package}.{name}": each for name, each in members.items()}
        for options in (each for each in extensions.values() if isinstance(each, dict)):
            for key, value in options.items():
                if key in ("emoji_index", "emoji_generator"):
                    options[key] = Reference(str(value))
                elif key == "slugify" and isinstance(value, dict):
                    name = value.get("object", "pymdownx.slugs.slugify")
                    options[key] = Reference(name, ([], value.get("kwds", {})))
    return settings | {"markdown_extensions": extensions}


def _merged(parent: dict[str, Any], child: dict[str, Any]) -> dict[str, Any]:
    """Merge as MkDocs does: mappings key by key, while a list replaces its parent's."""
    merged = parent | child
    for key in parent.keys() & child.keys():
        if isinstance(parent[key], dict) and isinstance(child[key], dict):
            merged[key] = _merged(parent[key], child[key])
    return merged
