"""Read a page: turn its blocks into contracts, and whatever is wrong with them into findings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from docwire.findings import Finding, FindingError, did_you_mean
from docwire.pages import faults, mirrors, passed_over
from docwire.pages.anchors import PageAnchors
from docwire.pages.blocks import Block, scan
from docwire.pages.docstrings import docstrings
from docwire.pages.expansion import scan_with_includes
from docwire.pages.fences import RUNNERS, CodeBlock, FenceReader, has_code
from docwire.pages.includes import Includes
from docwire.pages.lines import Line, dedented, read_lines
from docwire.pages.model import Contract, Group, Listing, Page, PassedOver, Runner, StaleMirror
from docwire.pages.rules import Dialect
from docwire.pages.tags import TAG
from docwire.project.layout import Project, is_markdown


def read_page(project: Project, path: str) -> Page:
    """Return a page. A broken one has findings; nothing is raised."""
    return _Reader(project, path).read()


class _Reader:
    def __init__(self, project: Project, path: str) -> None:
        self._project = project
        self._path = path
        self._site = project.site_of(path)
        self._includes = Includes(project, path)
        toc = self._site.extensions.get("toc", {}) if self._site else {}
        self._fences = FenceReader(project.settings, keep_unicode="slugify" in toc)
        self._anchors = PageAnchors(self._site)
        self._findings: list[Finding] = []
        self._passed_over: list[PassedOver] = []
        self._blocks: list[Block] = []
        self._contracts: list[Contract] = []
        self._listings: list[Listing] = []
        self._stale_mirrors: list[StaleMirror] = []

    def read(self) -> Page:
        try:
            lines = read_lines(self._project.root, self._path)
            if is_markdown(self._path):
                report = self._findings.append
                self._read_blocks(scan_with_includes(lines, self._site, self._includes, report))
            else:
                for owner, text in docstrings(lines):
                    self._read_blocks(scan(text, Dialect.DOCSTRING), owner)
        except FindingError as error:
            self._findings.append(error.finding)
        return Page(
            self._path,
            _grouped(_numbered(self._contracts), self._project.settings.share),
            tuple(self._findings),
            tuple(self._listings),
            tuple(self._stale_mirrors),
            tuple(self._blocks),
            tuple(self._passed_over),
        )

    def _read_blocks(self, blocks: Sequence[Block], owner: str | None = None) -> None:
        """Read a page's blocks, or those of the docstring of `owner`."""
        self._blocks += blocks
        for each in self._fences.read(blocks):
            if isinstance(each, Finding):
                self._findings.append(each)
            elif isinstance(each, CodeBlock):
                self._read_code(each, each.section if owner is None else owner)
            else:
                self._findings += faults.stray_tags(each)
                self._passed_over += passed_over.outside_fences(each)
                if owner is None:
                    self._anchors.add(each)

    def _read_code(self, block: CodeBlock, section: str) -> None:
        fence, language = block.fence, block.language
        if not block.is_contract:
            has_runner = block.runner is not Runner.NONE
            self._passed_over += passed_over.untagged_fence(fence, language, has_runner=has_runner)
        elif block.runner is Runner.DOCTEST:
            self._passed_over += passed_over.skipped_examples(fence)
        self._listings.append(Listing(fence, language, block.is_contract))
        self._findings += block.findings
        if block.is_contract and not block.findings:
            try:
                self._add_contract(block, section)
            except FindingError as error:
                self._findings.append(error.finding)

    def _add_contract(self, block: CodeBlock, section: str) -> None:
        options, site, where = block.options, self._site, block.fence.lines[0].where
        if site and block.is_tagged:
            fault = faults.rendering_fault(block.fence, block.info, options, site)
            self._findings += [fault] if fault else []
        if (code := self._code(block)) is None:
            return
        if block.runner is not Runner.NONE and not has_code(code, block.runner):
            raise FindingError(where, "this contract is empty", "give it code, or remove the tag")
        # A site gives a fence the id that is written on it. GitHub does not.
        has_own_anchor = site and ("id", options.id) in block.info.attributes and not options.hidden
        self._contracts.append(
            Contract(
                page=self._path,
                name=options.id or section or TAG,
                where=where,
                find_anchor=partial(str, options.id) if has_own_anchor else self._anchors.latest(),
                language=block.language,
                runner=block.runner,
                code=tuple(code),
                options=options,
                html_id="" if options.hidden else block.html_id,
            )
        )

    def _code(self, block: CodeBlock) -> list[Line] | None:
        """Return what is to be run, or None for a stale mirror that is only compared."""
        fence, language = block.fence, block.language
        if block.tag and block.mirror is not None:
            lines = mirrors.read_mirrored(self._project, block.mirror, block.tag.line)
            if stale := mirrors.staleness(fence, block.mirror, lines):
                self._findings.append(stale)
                self._stale_mirrors.append(StaleMirror(fence, tuple(line.text for line in lines)))
            return None if stale and block.runner is Runner.NONE else lines
        if block.runner is Runner.NONE:
            hint = did_you_mean(language, [*RUNNERS, *self._project.settings.runners])
            cause = (
                f"no runner for `{language}`{hint}" if language else "this contract has no language"
            )
            fix = "name a language that runs, or add it to `runners`"
            raise FindingError(fence.lines[0].where, cause, fix)
        if fence.file:
            return self._includes.shown_file(fence.lines[0], fence.file)
        return dedented(self._includes.expand(fence.body))


def _numbered(contracts: Sequence[Contract]) -> list[Contract]:
    """Number the contracts that have no `id` and stand under the same heading."""
    taken = {contract.options.id for contract in contracts}
    counts, named = Counter[str](), []
    for contract in contracts:
        name = contract.name
        while not contract.options.id and name in taken:
            counts[contract.name] += 1
            name = f"{contract.name}-{counts[contract.name] + 1}"
        taken.add(name)
        named.append(contract if name == contract.name else replace(contract, name=name))
    return named


def _grouped(contracts: Sequence[Contract], share: str) -> tuple[Group, ...]:
    groups: dict[object, list[Contract]] = {}
    for contract in contracts:
        key = contract.options.group or share == "page" or (contract.name,)
        groups.setdefault(key, []).append(contract)
    return tuple(map(tuple, groups.values()))
