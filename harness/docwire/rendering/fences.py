"""Rewrite each contract's fence into the one spelling that SuperFences renders."""

from markdown import Markdown
from markdown.preprocessors import Preprocessor

from docwire.findings import FindingError
from docwire.pages.blocks import Block, scan
from docwire.pages.fences import CodeBlock, FenceReader
from docwire.pages.lines import Line
from docwire.pages.options import READERS
from docwire.pages.rules import Dialect
from docwire.pages.tags import TAG
from docwire.project.settings import Settings


class FenceRewriter(Preprocessor):
    """Rewrites the fences, and keeps what it has read of the page for the later steps."""

    def __init__(self, md: Markdown, settings: Settings, *, gives_ids: bool) -> None:
        super().__init__(md)
        self._settings, self._gives_ids = settings, gives_ids
        self.blocks: list[Block] = []
        self.contracts: list[CodeBlock] = []

    def run(self, lines: list[str]) -> list[str]:
        """Return the page's lines, without hidden contracts and without our options."""
        processors = self.md.parser.blockprocessors
        lettered = any(type(each).__module__ == "pymdownx.fancylists" for each in processors)
        try:
            source = [Line("", 0, text.rstrip("\r")) for text in lines]
            self.blocks = scan(source, Dialect.MKDOCS, has_lettered_lists=lettered)
        except FindingError:
            self.blocks = []  # `docwire check` reports it, with the page's name.
        read = FenceReader(self._settings).read(self.blocks)
        self.contracts = [each for each in read if isinstance(each, CodeBlock) and each.html_id]
        rewritten: list[str | None] = list(lines)
        for contract in self.contracts:
            span = contract.fence.span
            if contract.options.hidden:
                rewritten[span.start : span.stop] = [None] * len(span)
            else:
                rewritten[span.start] = self._opening(contract)
        return [line for line in rewritten if line is not None]

    def _opening(self, contract: CodeBlock) -> str:
        fence, options = contract.fence, contract.options
        # A style sheet can tell a block that passes from one that is not run, or is known to fail.
        tag = f"{TAG}-unchecked" if options.skip or options.xfail else TAG
        words = [f".{name}" for name in (tag, *contract.info.classes)]
        if self._gives_ids or options.id:
            words.append(f"#{contract.html_id}")
        for key, value in {key.lower(): value for key, value in contract.attributes}.items():
            if key not in READERS:
                quote = "'" if '"' in (value or "") else '"'
                words.append(key if value is None else f"{key}={quote}{value}{quote}")
        prefix = fence.lines[0].text.partition(fence.marker)[0]
        language = contract.info.language or contract.language or "text"
        return f"{prefix}{fence.marker}{language} {{{' '.join(words)}}}"
