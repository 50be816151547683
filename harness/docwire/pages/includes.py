"""Expand `--8<--` includes as pymdownx.snippets does, keeping each line's origin.

Where that extension silently leaves something out, this raises a finding.
"""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from docwire.findings import FindingError
from docwire.pages.lines import MAX_BYTES, Line, dedented, read_lines
from docwire.project.layout import Project

SCISSORS = "8<-"
MAX_INCLUDES = 5_000
MAX_INCLUDE_DEPTH = 50

_DIRECTIVE = re.compile(r"""([ \t]*)(;*)-+8<-+(?:[ \t]+(?:"(.+)"|'(.+)'))?""")
_SECTION = re.compile(
    r"(?i)(?<![;-])(;*)-+8<-+[ \t]+\[[ \t]*(start|end)[ \t]*:[ \t]*([a-z][-\w]*)[ \t]*\]"
)
_TARGET = re.compile(r"(?i)(.*?)(?::([-\d:,]*)|:([a-z][-\w]*))?")
_RANGE = re.compile(r"(-?\d+)?(?::(-?\d+)?)?")


class Includes:
    """The includes of one page, which share one budget."""

    def __init__(self, project: Project, page: str) -> None:
        self._project = project
        self._page = page
        options = (project.site and project.site.snippets) or {}
        bases = options.get("base_path") or ["."]
        self._bases = bases if isinstance(bases, list) else [bases]
        self._dedent = bool(options.get("dedent_subsections"))
        self._count = self._size = 0

    def expand(self, lines: Sequence[Line]) -> list[Line]:
        """Return the lines as the reader of the site sees them."""
        if not any(SCISSORS in line.text for line in lines):
            return list(lines)
        return list(self._expand(lines, ()))

    def _expand(self, lines: Sequence[Line], trail: tuple[Path, ...]) -> Iterator[Line]:
        in_block = False
        for line in lines:
            directive = _DIRECTIVE.fullmatch(line.text)
            if directive and directive[2]:
                yield line.holding(line.text.replace(";", "", 1))
            elif directive and (target := directive[3] or directive[4]):
                if not in_block:
                    yield from self._include(line, target.strip(), trail)
            elif directive:
                in_block = not in_block
            elif in_block and line.text.strip():
                yield from self._include(line, line.text.strip(), trail)
            elif not (section := _SECTION.search(line.text)):
                yield line
            elif section[1]:
                yield line.holding(line.text[: section.start()] + line.text[section.start() + 1 :])

    def _include(self, line: Line, target: str, trail: tuple[Path, ...]) -> Iterator[Line]:
        if target.startswith(";"):
            return
        if target.lower().startswith(("http://", "https://")):
            raise FindingError(line.where, f"`{target}` is a URL include", "include a local copy")
        parts = _TARGET.fullmatch(target)
        assert parts is not None
        name, ranges, section = parts.groups()
        file = self._find(line, name.strip())
        if file in trail:
            raise FindingError(line.where, f"include cycle: `{name}` includes itself")
        lines = read_lines(self._project.root, self._project.relative(file))
        self._count += 1
        self._size += file.stat().st_size
        if self._count > MAX_INCLUDES or self._size > MAX_BYTES or len(trail) >= MAX_INCLUDE_DEPTH:
            limits = f"10 MB, {MAX_INCLUDES} files or {MAX_INCLUDE_DEPTH} levels"
            raise FindingError(line.where, f"the page includes more than {limits}", "split it")
        if ranges or section:
            lines = _section(line, lines, section) if section else _ranges(line, lines, ranges)
            lines = dedented(lines) if self._dedent else lines
        indent = line.text[: len(line.text) - len(line.text.lstrip())].expandtabs(4)
        for included in self._expand(lines, (*trail, file)):
            yield included.holding(indent + included.text)

    def _find(self, line: Line, name: str) -> Path:
        for base in map(self._folder, self._bases):
            file = (base.parent if base.is_file() else base) / name
            if os.path.isfile(file) or not file.resolve().is_relative_to(self._project.root):
                return inside_project(self._project, file, line, f"the include `{name}`")
        raise FindingError(
            line.where,
            f"the include `{name}` does not exist",
            f"give its path from the snippets' base_path ({', '.join(map(str, self._bases))})",
        )

    def _folder(self, base: object) -> Path:
        root, text = self._project.root, str(base)
        if not text.startswith("!relative"):
            return root / text
        start, _, rest = text.removeprefix("!relative").strip().partition("/")
        starts = {"$config_dir": root, "$docs_dir": self._project.docs_dir}
        return starts.get(start, (root / self._page).parent) / rest


def inside_project(project: Project, file: Path, line: Line, subject: str) -> Path:
    """Return a file's real path, unless that leaves the project."""
    real = file.resolve()
    if not real.is_relative_to(project.root):
        raise FindingError(line.where, f"{subject} is outside the project", "move the file into it")
    return real


def _section(directive: Line, lines: list[Line], name: str) -> list[Line]:
    start = None
    for index, line in enumerate(lines):
        marker = _SECTION.search(line.text)
        if not marker or marker[1] or marker[3] != name:
            continue
        if marker[2] == "end" and start is not None:
            return lines[start:index]
        if marker[2] == "start" and start is None:
            start = index + 1
    if start is None:
        raise FindingError(directive.where, f"{lines[0].path} has no section `{name}`")
    return lines[start:]


def _ranges(directive: Line, lines: list[Line], ranges: str) -> list[Line]:
    selected = []
    for written in ranges.split(","):
        bounds = _RANGE.fullmatch(written)
        first, last = (int(n) if n else None for n in bounds.groups()) if bounds else (None, 0)
        start = first - 1 if first and first > 0 else first
        stop = max(len(lines) + 1 + last, 0) if last and last < 0 else last
        if not lines[start:stop]:
            raise FindingError(directive.where, f"{lines[0].path} has no lines `{written}`")
        selected += lines[start:stop]
    return selected
