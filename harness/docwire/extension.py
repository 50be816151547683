"""The Markdown extension: makes every spelling of the tag render, and hides `hidden` contracts."""

from markdown import Markdown
from markdown.extensions import Extension
from markdown.preprocessors import Preprocessor

from docwire.findings import FindingError
from docwire.pages.blocks import Comment, Fence, scan
from docwire.pages.lines import Line
from docwire.pages.options import READERS
from docwire.pages.rules import Dialect
from docwire.pages.tags import TAG, Attribute, Info, parse_comment, parse_info

# After pymdownx.snippets (32), and before SuperFences (25, or 31.05 with `preserve_tabs`).
_PRIORITY = 31.5


class ContractExtension(Extension):
    """Listed as `docwire` under `markdown_extensions`."""

    def extendMarkdown(self, md: Markdown) -> None:  # noqa: N802
        """Register the preprocessor."""
        md.preprocessors.register(_ContractPreprocessor(md), "docwire", _PRIORITY)


class _ContractPreprocessor(Preprocessor):
    def run(self, lines: list[str]) -> list[str]:
        processors = self.md.parser.blockprocessors
        lettered = any(type(each).__module__ == "pymdownx.fancylists" for each in processors)
        try:
            source = [Line("", 0, text.rstrip("\r")) for text in lines]
            blocks = scan(source, Dialect.MKDOCS, has_lettered_lists=lettered)
        except FindingError:
            return lines  # `docwire check` reports it, with the page's name.
        rewritten: list[str | None] = list(lines)
        above = None
        for block in blocks:
            if isinstance(block, Comment):
                above = parse_comment(block.text) or above
                continue
            if isinstance(block, Fence) and block.closed and not block.file:
                info = parse_info(block.info)
                if info.tagged or (above and not above.is_misspelt):
                    attributes = (*(above.attributes if above else ()), *info.attributes)
                    _rewrite(rewritten, block, info, attributes)
            above = None
        return [line for line in rewritten if line is not None]


def _rewrite(
    lines: list[str | None], fence: Fence, info: Info, attributes: tuple[Attribute, ...]
) -> None:
    options = {key.lower(): value for key, value in attributes}
    if (options.get("hidden", "false") or "true").lower() == "true":
        lines[fence.span.start : fence.span.stop] = [None] * len(fence.span)
        return
    # A style sheet can tell a block that passes from one that is not run, or is known to fail.
    tag = f"{TAG}-unchecked" if "skip" in options or "xfail" in options else TAG
    words = [f".{name}" for name in (tag, *info.classes)]
    for key, value in options.items():
        if key == "id":
            words.append(f"#{value}")
        elif key not in READERS:
            quote = "'" if '"' in (value or "") else '"'
            words.append(key if value is None else f"{key}={quote}{value}{quote}")
    prefix = fence.lines[0].text.partition(fence.marker)[0]
    language = info.language or "text"
    lines[fence.span.start] = f"{prefix}{fence.marker}{language} {{{' '.join(words)}}}"
