"""Expand `--8<--` includes as pymdownx.snippets does, keeping each line's origin.

Where that extension would leave something out in silence, this module raises a finding.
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

_DIRECTIVE = re.compile(r"""([ \t]*+)(;*+)-++8<-++(?:[ \t]+(?:"(.+)"|'(.+)'))?""")
_NEAR_DIRECTIVE = re.compile(r"""-++8<-++\s*+(?:["'].*|(?=\S+\.\w)\S++)?""")
_SECTION = re.compile(
    r"(?i)(?<![;-])(;*)-+8<-+[ \t]+\[[ \t]*(start|end)[ \t]*:[ \t]*([a-z][-\w]*)[ \t]*\]"
)
_TARGET = re.compile(r"(?i)(.*?)(?::([-\d:,]*)|:([a-z][-\w]*))?")
_RANGE = re.compile(r"(-?\d+)?(?::(-?\d+)?)?")


class Includes:
    """Expands the includes of one page, and limits their total number and size."""

    def __init__(self, project: Project, page: str) -> None:
        self._project = project
        self._page = page
        options = (project.site and project.site.snippets) or {}
        bases = options.get("base_path") or ["."]
        self._bases = bases if isinstance(bases, list) else [bases]
        self._appended = options.get("auto_append") or []
        self._is_restricted = bool(
            project.site and project.site.snippets is not None
        ) and options.get("restrict_base_path", True)
        self._dedent = bool(options.get("dedent_subsections"))
        self._count = self._size = 0

    def expand(self, lines: Sequence[Line]) -> list[Line]:
        """Return the lines as the reader of the site sees them."""
        if not any(SCISSORS in line.text for line in lines):
            return list(lines)
        return list(self._expand(lines, ()))

    def appended(self) -> list[Line]:
        """Return the lines that `auto_append` adds to the end of every page of the site."""
        site = self._project.site
        lines: list[Line] = []
        for name in self._appended if site and isinstance(self._appended, list) else ():
            origin = Line(site.file, 1, "")  # type: ignore[union-attr]
            lines += [Line(self._page, 1, ""), *self._include(origin, str(name), ())]
        return lines

    def shown_file(self, line: Line, name: str) -> list[Line]:
        """Return the whole file that a `{* path *}` line shows some or all of."""
        files = [folder / name for folder in self._working_folders()]
        if not (file := next(filter(os.path.isfile, files), None)):
            fix = "give its path from the folder that the site is built in"
            raise FindingError(line.where, f"the include `{name}` does not exist", fix)
        file = inside_project(self._project, file, line, f"the include `{name}`")
        return read_lines(self._project.root, self._project.relative(file))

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
            elif _NEAR_DIRECTIVE.fullmatch(line.text.strip()):
                cause = "Snippets will not expand this line, so the site shows it as it is"
                fix = 'write it as --8<-- "path", with nothing after it, not even a space'
                raise FindingError(line.where, cause, fix)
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
        refused = False
        for base in (folder for each in self._bases for folder in self._folders(each)):
            is_file = os.path.isfile(base)
            file = Path(os.path.abspath((base.parent if is_file else base) / name))
            if not os.path.isfile(file) and file.is_relative_to(self._project.root):
                continue
            real = inside_project(self._project, file, line, f"the include `{name}`")
            if is_file:  # A base that is a file allows that file alone.
                is_allowed = real == base.resolve()
            else:
                is_allowed = not self._is_restricted or file.is_relative_to(os.path.abspath(base))
            if is_allowed:
                return real
            refused = True
        if refused:
            raise FindingError(
                line.where,
                f"Snippets refuses `{name}`, which is outside its base_path, and shows nothing",
                "add its folder to base_path, or set `restrict_base_path: false`",
            )
        raise FindingError(
            line.where,
            f"the include `{name}` does not exist",
            f"give its path from the snippets' base_path ({', '.join(map(str, self._bases))})",
        )

    def _folders(self, base: object) -> list[Path]:
        project, text = self._project, str(base)
        folders = self._working_folders()
        if not text.startswith("!relative"):
            return [folder / text for folder in folders]
        start, _, rest = text.removeprefix("!relative").strip().partition("/")
        starts = {"$config_dir": folders[0], "$docs_dir": project.docs_dir}
        return [starts.get(start, (project.root / self._page).parent) / rest]

    def _working_folders(self) -> list[Path]:
        """Return where the site may be built from: its own folder, or the root with `-f`."""
        root, site = self._project.root, self._project.site
        return [site.folder, root] if site and site.folder != root else [root]


def inside_project(project: Project, file: Path, line: Line, subject: str) -> Path:
    """Return a file's real path, or raise a finding if it is outside the project."""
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
