"""What a page holds, once read."""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from docwire.findings import Finding, Location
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
    """Unique on the page, and free of line numbers so that it outlives a prose edit."""
    where: Location
    anchor: str
    language: str
    runner: Runner
    code: tuple[Line, ...]
    options: Options

    @property
    def id(self) -> str:
        """The contract's pytest node id."""
        return f"{self.page}::{self.name}"

    @property
    def link(self) -> str:
        """Where a reader finds the contract."""
        return f"{self.page}#{self.anchor}" if self.anchor else self.page


Group = tuple[Contract, ...]
"""Contracts that share a module and a directory. A lone contract is a group of one."""


class Listing(NamedTuple):
    """A fence as `docwire list` shows it."""

    fence: Fence
    language: str
    is_contract: bool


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

    @property
    def contracts(self) -> list[Contract]:
        """Every contract, with those of a group side by side."""
        return [contract for group in self.groups for contract in group]
