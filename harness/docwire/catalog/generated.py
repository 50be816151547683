"""Everything that is generated from the catalog, and whether the files on disk still match it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from docwire.catalog import markup
from docwire.catalog.badge import render_badge
from docwire.catalog.data import COMMENT, render_comment, render_json
from docwire.catalog.evidence import Linker, remarks
from docwire.catalog.model import Catalog, Claim, Row
from docwire.catalog.page import BANNER, render_page
from docwire.editing.edits import Edit
from docwire.findings import Finding, FindingError, Location, did_you_mean, diff
from docwire.pages.blocks import Block, Comment, Fence, Heading
from docwire.pages.lines import read_lines
from docwire.pages.model import Page
from docwire.project.layout import Project
from docwire.project.settings import CatalogSettings

_OPENING = re.compile(r"(?i)<!--\s*members\s*:(.*?)-->")
_CLOSING = re.compile(r"(?i)<!--\s*/members\s*-->")
_SIGNATURES = {
    "page": re.compile(rf"(?m)^{re.escape(BANNER)}"),
    "badge": re.compile(r"<title>options proven: \d+ of \d+</title>"),
    "data": re.compile(r'(?s)"schema":\s*\d.*"symbols":\s*\{'),
}
"""How a generated file is known, even after a formatter or a merge conflict has changed it."""
_UPDATE = "run `docwire update`"
_LONGEST_DIFF = 80


@dataclass
class Staleness:
    """The edits that `update` would make, and the faults that it cannot fix."""

    stale: dict[Edit, Finding] = field(default_factory=dict)
    faults: list[Finding] = field(default_factory=list)


def compare_generated(
    catalog: Catalog, project: Project, settings: CatalogSettings, pages: Sequence[Page]
) -> Staleness:
    """Compare the status page, the JSON file and every member table with the catalog."""
    result = Staleness()
    linker = Linker(project, pages)
    files = {
        "page": (settings.page, render_page(catalog, settings, linker)),
        "badge": (settings.badge, render_badge(catalog)),
        "data": (settings.data, render_json(catalog).split("\n")),
    }
    for key, (path, wanted) in files.items():
        try:
            if path and (finding := _compare_file(project, key, path, wanted)):
                result.stale[Edit(path, 1, None, tuple(wanted))] = finding
        except FindingError as error:
            result.faults.append(error.finding)
    # A linked file has several names, and its table's links can suit only one: the site's first.
    seen, holds_data = set(), not (settings.data or settings.page)
    for page in sorted(pages, key=lambda page: project.site_of(page.path) is None):
        for name, opening, closing in member_tables(page):
            path, line = opening.lines[0].where
            if (place := ((project.root / path).resolve(), line)) not in seen:
                seen.add(place)
                _compare_table(result, catalog, linker, name, opening, closing, holds_data)
    return result


def member_tables(page: Page) -> Iterator[tuple[str, Block, Block | None]]:
    """Yield each table's symbol and its two comments.

    Whatever stands between them is overwritten, so a table ends at a heading, fence or comment.
    """
    bounds = [
        block
        for block in page.blocks
        if isinstance(block, Fence | Heading)
        or (isinstance(block, Comment) and not COMMENT.match(block.text))
    ]
    for block, following in zip_longest(bounds, bounds[1:]):
        if isinstance(block, Comment) and (opening := _OPENING.match(block.text)):
            is_closed = isinstance(following, Comment) and _CLOSING.match(following.text)
            yield opening[1].strip(), block, following if is_closed else None


def tables_by_section(pages: Sequence[Page]) -> dict[str, set[str]]:
    """Map each symbol that has a member table to the ids of the contracts in the table's section.

    A section runs from the heading above the table to the next heading of the same or a higher
    level. A table above every heading has the whole page as its section.
    """
    sections: dict[str, set[str]] = {}
    for page in pages:
        ids = {contract.where: contract.id for contract in page.contracts}
        for name, opening, _ in member_tables(page):
            places = (block.lines[0].where for block in _section_around(page, opening))
            sections.setdefault(name, set()).update(ids[each] for each in places if each in ids)
    return sections


def _section_around(page: Page, target: Block) -> list[Block]:
    section: list[Block] = []
    level, is_reached = 0, False
    for block in page.blocks:
        if isinstance(block, Heading) and not is_reached:
            section, level = [], block.level
        elif isinstance(block, Heading) and block.level <= level:
            break
        section.append(block)
        is_reached = is_reached or block is target
    return section


def _compare_file(project: Project, key: str, path: str, wanted: list[str]) -> Finding | None:
    if not (project.root / path).exists():
        return Finding(Location(path, 1), "the catalog has not been written yet", _UPDATE)
    stored = [line.text for line in read_lines(project.root, path)]
    if stored[-1] == "":
        stored.pop()
    if stored == wanted:
        return None
    if (text := "\n".join(stored)).strip() and not _SIGNATURES[key].search(text):
        cause = (
            f"`{key}` names this file, but docwire did not generate it and will not overwrite it"
        )
        raise FindingError(Location(path, 1), cause, f"set `{key}` to another path, or delete it")
    differing = (
        n for n, (old, new) in enumerate(zip(stored, wanted, strict=False), 1) if old != new
    )
    where = Location(path, next(differing, min(len(stored), len(wanted)) or 1))
    return Finding(where, "the catalog is stale", _UPDATE, _short_diff(stored, wanted, path))


def _compare_table(
    result: Staleness,
    catalog: Catalog,
    linker: Linker,
    name: str,
    opening: Block,
    closing: Block | None,
    holds_data: bool,
) -> None:
    where = opening.lines[-1].where
    name = catalog.aliases.get(name, name)
    if name not in catalog.rows:
        cause = f"`{name}` is not in the catalog{did_you_mean(name, catalog.rows)}"
        result.faults.append(Finding(where, cause))
        return
    if closing is None:
        fix = "put <!-- /members --> on the line below it"
        result.faults.append(Finding(where, "this member table is never closed", fix))
        return
    on_disk = [line.text for line in read_lines(linker.project.root, where.path)]
    # The page may have been saved since it was read, and be shorter now.
    first = "".join(on_disk[opening.lines[0].number - 1 : opening.lines[0].number])
    prefix = re.sub(r"[^>\s]", " ", first.partition("<!--")[0])
    table = ["", *_table(catalog.rows[name], linker, where.path), ""]
    if holds_data:
        table.append(render_comment(catalog.rows[name]))
    wanted = [(prefix + line).rstrip() for line in table]
    stop = closing.lines[0].number
    if (stored := [line.rstrip() for line in on_disk[where.line : stop - 1]]) != wanted:
        cause = f"the member table of `{name}` is stale"
        finding = Finding(where, cause, _UPDATE, _short_diff(stored, wanted, where.path))
        result.stale[Edit(where.path, where.line + 1, stop, tuple(wanted))] = finding


def _table(row: Row, linker: Linker, page: str) -> list[str]:
    if row.itself and not row.members:
        verdict, proof = linker.verdict(row.itself, page), linker.proof(row.itself, page)
        return [f"It has no options. {verdict}. {proof}".strip()]
    rows: list[tuple[tuple[str, ...], Claim]] = []
    for member, claim in row.members.items():
        default = "required" if member.default is None else markup.code(member.default)
        facts = (markup.code(member.type), default, markup.text(member.description))
        rows.append(((markup.code(member.name), *facts), claim))
        rows += [
            ((markup.value_name(member.name, value), "", "", ""), each)
            for value, each in claim.values.items()
        ]
    table = markup.table(
        ("Option", "Type", "Default", "Description", "Verdict"),
        [(*cells, linker.verdict(claim, page)) for cells, claim in rows],
    )
    notes = (
        note
        for (name, *_), claim in rows
        for note in (
            linker.proof(claim, page, name),
            remarks(claim) and f"{name}: {remarks(claim)}",
        )
    )
    proofs = [f"- <small>{note}</small>" for note in notes if note]
    return [*table, "", *proofs] if proofs else table


def _short_diff(stored: list[str], wanted: list[str], path: str) -> str:
    lines = diff(stored, wanted, path, "measured").split("\n")
    more = len(lines) - _LONGEST_DIFF
    return "\n".join(lines[:_LONGEST_DIFF] + [f"… and {more} more lines"] * (more > 0))
