"""Options that are not parameters: flags, environment variables and configuration keys.

Each framework is one module with two functions. `declarations` reads the source: it says where
each option is declared, and where its value enters the flow. `intercept` patches the framework in
a measuring process, so that a trial can see each value, drop it, or put another in its place.
Only `intercept` imports the framework.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from docwire.analysis import Code
from docwire.options.frameworks import (
    argparse_flags,
    click_flags,
    markdown_keys,
    mkdocs_keys,
    typer_flags,
    variables,
)
from docwire.options.frameworks.model import Choose, Declaration, Framework, PassedOver
from docwire.options.frameworks.reader import Reader
from docwire.options.model import FrameworkOption

_FRAMEWORKS: dict[str, Framework] = {
    "argparse": argparse_flags,
    "click": click_flags,
    "typer": typer_flags,
    "os": variables,
    "mkdocs": mkdocs_keys,
    "markdown": markdown_keys,
}

# fmt: off
_UNSUPPORTED = (
    "absl.flags", "cleo", "cliff", "configargparse", "confuse", "cyclopts", "decouple",
    "django.conf", "docopt", "dynaconf", "environ", "environs", "fire", "getopt", "hydra",
    "jsonargparse", "omegaconf", "optparse", "oslo_config", "plac", "pydantic_settings",
    "sphinx.application", "tap", "tornado.options", "traitlets", "tyro", "asyncclick",
)
# fmt: on


class Declared(NamedTuple):
    """What the frameworks find in some packages."""

    options: dict[Declaration, str]
    """Each declaration, with the name of its framework."""
    passed_over: list[PassedOver]

    def notes(self, shown: Callable[[str], str]) -> list[str]:
        """Return a sentence for each kind of option that is not listed. `shown` words a path."""
        places: dict[str, list[str]] = {}
        for path, line, what in sorted(self.passed_over):
            places.setdefault(what, []).append(f"{shown(path)}:{line}")
        return [
            f"Not listed: {what} ({first}{f', and {len(rest)} more' if rest else ''})."
            for what, (first, *rest) in places.items()
        ]


def find_declarations(code: Code, packages: Sequence[str]) -> Declared:
    """Read the flags, variables and keys of some packages, and note what cannot be read."""
    reader = Reader(code, packages)
    options = {x: name for name, each in _FRAMEWORKS.items() for x in each.declarations(reader)}
    for name in _UNSUPPORTED:
        for node in reader.imports_of(name)[:1]:
            reader.pass_over(node, f"the settings that use `{name}`, which docwire does not know")
    for call in reader.method_calls("addoption")[:1]:
        reader.pass_over(call, "the flags of a pytest plugin, which docwire does not know")
    return Declared(options, reader.passed_over)


def intercept(options: Sequence[FrameworkOption], choose: Choose) -> None:
    """Have `choose` decide the value of some options, for the rest of this process."""
    for name, framework in _FRAMEWORKS.items():
        if own := [each for each in options if each.framework == name]:
            with suppress(ImportError):  # The library can do without this framework.
                framework.intercept(own, choose)
