"""Decide which fences are contracts, and what their options and ids are.

The reader and the Markdown extension both go by this one pass, so the site marks what is run.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from docwire.findings import Finding
from docwire.pages import faults
from docwire.pages.blocks import Block, Comment, Fence, Heading
from docwire.pages.lines import Line
from docwire.pages.model import Runner
from docwire.pages.names import SectionNames
from docwire.pages.options import NO_OPTIONS, READERS, Options, read_options
from docwire.pages.tags import TAG, Attribute, Info, TagComment, parse_comment, parse_info
from docwire.project.settings import Settings

RUNNERS = {
    "python": Runner.PYTHON,
    "py": Runner.PYTHON,
    "python3": Runner.PYTHON,
    "pycon": Runner.DOCTEST,
    "bash": Runner.SHELL,
    "sh": Runner.SHELL,
}


class Tag(NamedTuple):
    """A comment that tags the fence below it."""

    line: Line
    comment: TagComment


class CodeBlock(NamedTuple):
    """A fence, with all that its info string, its tag and the settings say about it."""

    fence: Fence
    info: Info
    tag: Tag | None
    language: str
    runner: Runner
    section: str
    """The name of the heading above it."""
    is_contract: bool
    options: Options = NO_OPTIONS
    """Those that could be read."""
    html_id: str = ""
    """Set if the extension renders it as a contract. An edit to another section leaves it alone."""
    findings: tuple[Finding, ...] = ()
    """Why it cannot be run."""

    @property
    def is_tagged(self) -> bool:
        """Whether it carries the tag, or follows a comment that does."""
        return self.info.tagged or self.tag is not None

    @property
    def attributes(self) -> tuple[Attribute, ...]:
        """Those of the comment above it, and then its own."""
        return (*(self.tag.comment.attributes if self.tag else ()), *self.info.attributes)

    @property
    def mirror(self) -> str | None:
        """The file of which it must be a copy."""
        return self.tag.comment.mirror if self.tag and not self.fence.file else None


class FenceReader:
    """Reads the fences of one page, which may be several texts if they are docstrings."""

    def __init__(self, settings: Settings, *, keep_unicode: bool = False) -> None:
        self._settings = settings
        self._sections = SectionNames(keep_unicode=keep_unicode)
        # The extension does not know the site's settings, so ids come from the default names.
        self._id_stems = SectionNames() if keep_unicode else None
        self._section, self._stem = "", "example"
        self._counts = Counter[str]()
        self._ids: set[str] = set()

    def read(self, blocks: Iterable[Block]) -> Iterator[Block | CodeBlock | Finding]:
        """Yield each block, a fence as a `CodeBlock`, and a finding for each tag with no fence."""
        tag: Tag | None = None
        for block in blocks:
            if isinstance(block, Fence):
                yield self._code_block(block, tag)
                tag = None
                continue
            yield block
            comment = parse_comment(block.text) if isinstance(block, Comment) else None
            # Other tools' comments may stand between ours and its fence.
            if comment or not isinstance(block, Comment):
                yield from _lone(tag)
                tag = Tag(block.lines[0], comment) if comment else None
            if isinstance(block, Heading):
                self._section = self._sections.add(block.text)
                name = self._id_stems.add(block.text) if self._id_stems else self._section
                self._stem = re.sub(r"[^\w-]", "-", f"{name}-example")
        yield from _lone(tag)

    def _code_block(self, fence: Fence, tag: Tag | None) -> CodeBlock:
        info = parse_info(fence.info)
        language = (info.language or (tag.comment.language if tag else "")).lower()
        is_contract = info.tagged or tag is not None or self._is_selected(fence, language)
        runner = self._runner(language, fence.body)
        block = CodeBlock(fence, info, tag, language, runner, self._section, is_contract)
        findings = (*faults.swallowed_tags(fence), *_misspelt(block))
        if not is_contract:
            return block._replace(findings=findings)
        options, problem = read_options(
            block.attributes, self._settings.skip_when, tagged=block.is_tagged
        )
        block = block._replace(options=options, html_id=self._html_id(block, options))
        if not findings and (fault := self._fault(block, problem)):
            findings = (fault,)
        if not findings and options.id:
            self._ids.add(options.id)
        return block._replace(findings=findings) if findings else block

    def _is_selected(self, fence: Fence, language: str) -> bool:
        return (
            self._settings.select == "all"
            and RUNNERS.get(language, Runner.NONE).is_python
            and (bool(fence.file) or has_code(fence.body, Runner.PYTHON))
        )

    def _runner(self, language: str, code: Sequence[Line]) -> Runner:
        if language in self._settings.runners:
            return Runner.COMMAND
        runner = RUNNERS.get(language, Runner.NONE)
        first = next((line.text.lstrip() for line in code if line.text.strip()), "")
        return Runner.DOCTEST if runner is Runner.PYTHON and first.startswith(">>>") else runner

    def _html_id(self, block: CodeBlock, options: Options) -> str:
        has_true_tag = block.info.tagged or (block.tag and not block.tag.comment.is_misspelt)
        if not has_true_tag or not block.fence.closed or block.fence.file:
            return ""
        self._counts[self._stem] += 1
        return options.id or f"{self._stem}-{self._counts[self._stem]}"

    def _fault(self, block: CodeBlock, problem: str) -> Finding | None:
        fence, tag, options = block.fence, block.tag, block.options
        if not fence.closed:
            fix = f"close it with {fence.marker}, and indent no line of it less than this one"
            return Finding(fence.lines[0].where, "this fence is never closed", fix)
        where = (tag.line if tag and tag.comment.attributes else fence.lines[0]).where
        if problem:
            return Finding(where, problem)
        if options.raises and not block.runner.is_python:
            return Finding(where, "the option `raises` is for Python contracts")
        if options.id in self._ids:
            return Finding(where, f"the id `{options.id}` is already used on this page")
        return None


def has_code(lines: Sequence[Line], runner: Runner) -> bool:
    """Whether a runner would find anything but comments to run."""
    texts = (line.text.strip() for line in lines)
    if runner is Runner.DOCTEST:
        texts = (text[3:].strip() for text in texts if text.startswith(">>>"))
    return any(text and (runner is Runner.COMMAND or text[0] != "#") for text in texts)


def _lone(tag: Tag | None) -> Iterator[Finding]:
    if tag is None or tag.comment.is_misspelt:
        return
    is_remark = any(value is None and key not in READERS for key, value in tag.comment.attributes)
    if not is_remark:
        cause = "this `contract` comment is not followed by a fence"
        yield Finding(tag.line.where, cause, "put it directly above one")


def _misspelt(block: CodeBlock) -> Iterator[Finding]:
    tag, word = block.tag, block.info.misspelt_tag
    if tag and tag.comment.is_misspelt:
        cause = f"`{tag.comment.word}` is not the tag `{TAG}`"
        yield Finding(tag.line.where, cause, "write it as <!-- contract -->")
    elif word and not tag:
        cause = f"`{word}` is not a way to write the tag `{TAG}`"
        yield Finding(block.fence.lines[0].where, cause, f"write it as {faults.DOCUMENTED_FORM}")
