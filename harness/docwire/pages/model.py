"""The values that reading a page produces: its contracts, findings and fences."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from docwire.findings import Finding, Location, printable
from docwire.pages.blocks import Block, Fence
from docwire.pages.lines import Line
from docwire.pages.options import Options


class Runner(Enum):
    """How a contract is run."""

    PYTHON = "python"
    DOCTEST = "doctest"
    SHELL = "shell"
    COMMAND = "command"
    NONE = "none"
    """A mirror in a language with no runner, which is only compared."""

    @property
    def is_python(self) -> bool:
        """Whether the code runs in our process."""
        return self in (Runner.PYTHON, Runner.DOCTEST)


@dataclass(frozen=True, slots=True)
class Contract:
    """A block that is run."""

    page: str
    name: str
    """Unique on the page, and free of line numbers so that a prose edit does not change it."""
    where: Location
    find_anchor: Callable[[], str] = field(compare=False, repr=False)
    """Returns the anchor to link to. That takes rendering, so it is put off until it is wanted."""
    language: str
    runner: Runner
    code: tuple[Line, ...]
    options: Options
    html_id: str = ""
    """The id that the extension's `marks` gives its block, if the site shows the block."""

    @property
    def id(self) -> str:
        """The contract's pytest node id."""
        return printable(f"{self.page}::{self.name}")

    @property
    def link(self) -> str:
        """The path and anchor at which a reader finds the contract."""
        anchor = self.find_anchor()
        return printable(f"{self.page}#{anchor}" if anchor else self.page)


Group = tuple[Contract, ...]
"""Contracts that share a module and a directory. A lone contract is a group of one."""


class Listing(NamedTuple):
    """A fence as `docwire list` shows it."""

    fence: Fence
    language: str
    is_contract: bool


class PassedOver(NamedTuple):
    """An example that is not run."""

    where: Location
    noun: str
    """The kind of example, in the singular."""
    reason: str


class StaleMirror(NamedTuple):
    """A fence that differs from the file that it mirrors."""

    fence: Fence
    wanted: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Page:
    """A Markdown file, or the docstrings of a Python file."""

    path: str
    groups: tuple[Group, ...] = ()
    findings: tuple[Finding, ...] = ()
    listings: tuple[Listing, ...] = ()
    stale_mirrors: tuple[StaleMirror, ...] = ()
    blocks: tuple[Block, ...] = ()
    passed_over: tuple[PassedOver, ...] = ()

    @property
    def files(self) -> set[str]:
        """The page's own file, and those whose lines it includes or mirrors."""
        runs = (*(each.lines for each in self.blocks), *(each.code for each in self.contracts))
        return {self.path, *(line.path for lines in runs for line in lines)}

    @property
    def contracts(self) -> list[Contract]:
        """Every contract, with those of a group side by side."""
        return [contract for group in self.groups for contract in group]
