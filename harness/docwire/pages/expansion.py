"""Scan a Markdown page as its site sees it, with the includes between its fences expanded."""

from collections.abc import Callable

from docwire.findings import Finding, FindingError
from docwire.pages.blocks import Block, Fence, scan
from docwire.pages.includes import SCISSORS, Includes
from docwire.pages.lines import Line
from docwire.pages.rules import Dialect
from docwire.project.site import Site


def scan_with_includes(
    lines: list[Line], site: Site | None, includes: Includes, report: Callable[[Finding], None]
) -> list[Block]:
    """Return the page's blocks. An include may bring fences of its own."""

    def expanded_prose(prose: list[Line]) -> list[Line]:
        try:
            return includes.expand(prose)
        except FindingError as error:
            report(error.finding)
            return prose

    dialect = Dialect.MKDOCS if site else Dialect.COMMONMARK
    lettered = bool(site and "pymdownx.fancylists" in site.extensions)
    blocks = scan(lines, dialect, has_lettered_lists=lettered)
    if site and site.snippets is None:
        return blocks
    appended = []
    try:
        appended = includes.appended() if site else []
    except FindingError as error:
        report(error.finding)
    if not appended and not any(SCISSORS in line.text for line in lines):
        return blocks
    expanded: list[Line] = []
    done = 0
    for fence in (block for block in blocks if isinstance(block, Fence)):
        expanded += [*expanded_prose(lines[done : fence.span.start]), *fence.lines]
        done = fence.span.stop
    expanded += [*expanded_prose(lines[done:]), *appended]
    return blocks if expanded == lines else scan(expanded, dialect, has_lettered_lists=lettered)
