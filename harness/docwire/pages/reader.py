"""Read a page: turn its blocks into contracts, and whatever is wrong with them into findings."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from docwire.findings import Finding, FindingError, did_you_mean
from docwire.pages import faults, mirrors, passed_over
from docwire.pages.anchors import PageAnchors
from docwire.pages.blocks import Block, Comment, Fence, Heading, Prose, scan
from docwire.pages.docstrings import docstrings
from docwire.pages.includes import SCISSORS, Includes
from docwire.pages.lines import Line, dedented, read_lines
from docwire.pages.model import Contract, Listing, Page, PassedOver, Runner, StaleMirror
from docwire.pages.names import SectionNames
from docwire.pages.options import READERS, Options, read_options
from docwire.pages.rules import Dialect
from docwire.pages.tags import TAG, Info, TagComment, parse_comment, parse_info
from docwire.project.layout import Project, is_markdown

_RUNNERS = {
    "python": Runner.PYTHON,
    "py": Runner.PYTHON,
    "python3": Runner.PYTHON,
    "pycon": Runner.DOCTEST,
    "bash": Runner.SHELL,
    "sh": Runner.SHELL,
}


def read_page(project: Project, path: str) -> Page:
    """Return a page. A broken one has findings; nothing is raised."""
    reader = _Reader(project, path)
    try:
        reader.read(read_lines(project.root, path))
    except FindingError as error:
        reader.findings.append(error.finding)
    return reader.page()


class _Reader:
    def __init__(self, project: Project, path: str) -> None:
        self.findings: list[Finding] = []
        self._project = project
        self._path = path
        self._site = project.site_of(path)
        self._includes = Includes(project, path)
        toc = self._site.extensions.get("toc", {}) if self._site else {}
        self._names = SectionNames(keep_unicode="slugify" in toc)
        self._anchors = PageAnchors(self._site)
        self._find_anchor: Callable[[], str] = str
        self._section = ""
        self._passed_over: list[PassedOver] = []
        self._blocks: list[Block] = []
        self._contracts: list[Contract] = []
        self._ids: set[str] = set()
        self._listings: list[Listing] = []
        self._stale_mirrors: list[StaleMirror] = []

    def read(self, lines: list[Line]) -> None:
        if is_markdown(self._path):
            self._read_blocks(self._scan_with_includes(lines))
            return
        for self._section, text in docstrings(lines):
            self._read_blocks(scan(text, Dialect.DOCSTRING))

    def page(self) -> Page:
        groups: dict[object, list[Contract]] = {}
        shared = self._project.settings.share == "page"
        for contract in self._named():
            key = contract.options.group or shared or (contract.name,)
            groups.setdefault(key, []).append(contract)
        return Page(
            self._path,
            tuple(map(tuple, groups.values())),
            tuple(self.findings),
            tuple(self._listings),
            tuple(self._stale_mirrors),
            tuple(self._blocks),
            tuple(self._passed_over),
        )

    def _named(self) -> list[Contract]:
        """Number the contracts that have no `id` and stand under the same heading."""
        taken, counts, named = set(self._ids), Counter[str](), []
        for contract in self._contracts:
            name = contract.name
            while not contract.options.id and name in taken:
                counts[contract.name] += 1
                name = f"{contract.name}-{counts[contract.name] + 1}"
            taken.add(name)
            named.append(contract if name == contract.name else replace(contract, name=name))
        return named

    def _scan_with_includes(self, lines: list[Line]) -> list[Block]:
        """Expand includes between fences first, since they may bring fences of their own."""
        dialect = Dialect.MKDOCS if self._site else Dialect.COMMONMARK
        lettered = bool(self._site and "pymdownx.fancylists" in self._site.extensions)
        blocks = scan(lines, dialect, has_lettered_lists=lettered)
        if self._site and self._site.snippets is None:
            return blocks
        appended = []
        try:
            appended = self._includes.appended() if self._site else []
        except FindingError as error:
            self.findings.append(error.finding)
        if not appended and not any(SCISSORS in line.text for line in lines):
            return blocks
        expanded: list[Line] = []
        done = 0
        for fence in (block for block in blocks if isinstance(block, Fence)):
            expanded += [*self._expanded_prose(lines[done : fence.span.start]), *fence.lines]
            done = fence.span.stop
        expanded += [*self._expanded_prose(lines[done:]), *appended]
        return blocks if expanded == lines else scan(expanded, dialect, has_lettered_lists=lettered)

    def _expanded_prose(self, lines: list[Line]) -> list[Line]:
        try:
            return self._includes.expand(lines)
        except FindingError as error:
            self.findings.append(error.finding)
            return lines

    def _read_blocks(self, blocks: Sequence[Block]) -> None:
        self._blocks += blocks
        above: tuple[Line, TagComment] | None = None
        for block in blocks:
            if isinstance(block, Fence):
                self._read_fence(block, above)
                above = None
                continue
            self.findings += faults.stray_tags(block)
            self._passed_over += passed_over.outside_fences(block)
            tag = parse_comment(block.text) if isinstance(block, Comment) else None
            # Other tools' comments may stand between ours and its fence.
            if above and (tag or not isinstance(block, Comment)):
                self._report_lone_tag(*above)
                above = None
            if tag:
                above = (block.lines[0], tag)
            elif isinstance(block, Heading) and is_markdown(self._path):
                self._section = self._names.add(block.text)
                self._add_heading(block.text)
            elif isinstance(block, Prose) and self._site:
                self._add_prose(block)
        if above:
            self._report_lone_tag(*above)

    def _add_heading(self, text: str) -> None:
        self._find_anchor = partial(self._anchors.anchor, self._anchors.add_heading(text))

    def _add_prose(self, block: Prose) -> None:
        for _, _, text in block.lines:
            if text.startswith("#"):  # Python-Markdown needs no space after a heading's hashes.
                self._add_heading(text.strip("# "))
            elif "]:" in text or "{" in text:
                self._anchors.add_prose(text)

    def _report_lone_tag(self, line: Line, tag: TagComment) -> None:
        is_remark = any(value is None and key not in READERS for key, value in tag.attributes)
        if not is_remark and not tag.is_misspelt:
            cause = "this `contract` comment is not followed by a fence"
            self.findings.append(Finding(line.where, cause, "put it directly above one"))

    def _read_fence(self, fence: Fence, above: tuple[Line, TagComment] | None) -> None:
        info = parse_info(fence.info)
        language = (info.language or (above[1].language if above else "")).lower()
        runner = self._runner(language, fence.body)
        tagged = info.tagged or above is not None
        selected = tagged or (
            self._project.settings.select == "all"
            and language in _RUNNERS
            and _RUNNERS[language].is_python
            and (bool(fence.file) or _has_code(fence.body, Runner.PYTHON))
        )
        if not selected:
            has_runner = runner is not Runner.NONE
            self._passed_over += passed_over.untagged_fence(fence, language, has_runner=has_runner)
        elif runner is Runner.DOCTEST:
            self._passed_over += passed_over.skipped_examples(fence)
        self._listings.append(Listing(fence, language, selected))
        swallowed = list(faults.swallowed_tags(fence))
        self.findings += swallowed
        try:
            _refuse_misspelt_tag(fence, info, above)
            if selected and not swallowed:
                self._add_contract(fence, info, above, language, runner)
        except FindingError as error:
            self.findings.append(error.finding)

    def _runner(self, language: str, code: Sequence[Line]) -> Runner:
        if language in self._project.settings.runners:
            return Runner.COMMAND
        runner = _RUNNERS.get(language, Runner.NONE)
        first = next((line.text.lstrip() for line in code if line.text.strip()), "")
        return Runner.DOCTEST if runner is Runner.PYTHON and first.startswith(">>>") else runner

    def _add_contract(
        self,
        fence: Fence,
        info: Info,
        above: tuple[Line, TagComment] | None,
        language: str,
        runner: Runner,
    ) -> None:
        where = fence.lines[0].where
        if not fence.closed:
            fix = f"close it with {fence.marker}, and indent no line of it less than this one"
            raise FindingError(where, "this fence is never closed", fix)
        options = self._options(fence, info, above, runner)
        tagged = info.tagged or above is not None
        if (
            self._site
            and tagged
            and (fault := faults.rendering_fault(fence, info, options, self._site))
        ):
            self.findings.append(fault)
        if above and above[1].mirror is not None and not fence.file:
            code, is_stale = self._mirror(fence, above[0], above[1].mirror)
            if is_stale and runner is Runner.NONE:
                return
        elif runner is Runner.NONE:
            hint = did_you_mean(language, [*_RUNNERS, *self._project.settings.runners])
            cause = (
                f"no runner for `{language}`{hint}" if language else "this contract has no language"
            )
            raise FindingError(where, cause, "name a language that runs, or add it to `runners`")
        elif fence.file:
            code = self._includes.shown_file(fence.lines[0], fence.file)
        else:
            code = dedented(self._includes.expand(fence.body))
        if runner is not Runner.NONE and not _has_code(code, runner):
            raise FindingError(where, "this contract is empty", "give it code, or remove the tag")
        # A site gives a fence the id that is written on it. GitHub does not.
        has_own_anchor = self._site and ("id", options.id) in info.attributes and not options.hidden
        anchor = partial(str, options.id) if has_own_anchor else self._find_anchor
        name = options.id or self._section or TAG
        self._contracts.append(
            Contract(self._path, name, where, anchor, language, runner, tuple(code), options)
        )

    def _options(
        self, fence: Fence, info: Info, above: tuple[Line, TagComment] | None, runner: Runner
    ) -> Options:
        from_comment = above[1].attributes if above else ()
        where = (above[0] if above and from_comment else fence.lines[0]).where
        try:
            options = read_options(
                (*from_comment, *info.attributes),
                self._project.settings.skip_when,
                tagged=info.tagged or above is not None,
            )
        except ValueError as error:
            raise FindingError(where, str(error)) from None
        if options.raises and not runner.is_python:
            raise FindingError(where, "the option `raises` is for Python contracts")
        if options.id in self._ids:
            raise FindingError(where, f"the id `{options.id}` is already used on this page")
        if options.id:
            self._ids.add(options.id)
        return options

    def _mirror(self, fence: Fence, comment: Line, path: str) -> tuple[list[Line], bool]:
        lines = mirrors.read_mirrored(self._project, path, comment)
        if stale := mirrors.staleness(fence, path, lines):
            self.findings.append(stale)
            self._stale_mirrors.append(StaleMirror(fence, tuple(line.text for line in lines)))
        return lines, stale is not None


def _refuse_misspelt_tag(fence: Fence, info: Info, above: tuple[Line, TagComment] | None) -> None:
    if above and above[1].is_misspelt:
        cause = f"`{above[1].word}` is not the tag `{TAG}`"
        raise FindingError(above[0].where, cause, "write it as <!-- contract -->")
    if info.misspelt_tag and not above:
        cause = f"`{info.misspelt_tag}` is not a way to write the tag `{TAG}`"
        raise FindingError(fence.lines[0].where, cause, f"write it as {faults.DOCUMENTED_FORM}")


def _has_code(lines: Sequence[Line], runner: Runner) -> bool:
    texts = (line.text.strip() for line in lines)
    if runner is Runner.DOCTEST:
        texts = (text[3:].strip() for text in texts if text.startswith(">>>"))
    return any(text and (runner is Runner.COMMAND or text[0] != "#") for text in texts)
