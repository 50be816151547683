"""Send a verdict's link to the line that proves it, where Markdown can name only the section."""

import html
import re

from markdown import Markdown
from markdown.postprocessors import Postprocessor

from docwire.pages.line_ids import LINK_TITLE, line_ids
from docwire.rendering.fences import FenceRewriter

_LINK = re.compile(rf'<a href="([^"#]*)(?:#[^"]*)?" title="{LINK_TITLE}([\w.-]+)">')
# Pygments closes every element of a line before its end, or straight after it.
_LINE = re.compile(r"[^\n]*\n(?:</span>)*|[^\n]+")
_TAG = re.compile(r"<[^>]*>")


class ExampleLinker(Postprocessor):
    """Runs after the site has checked the section's anchor, since it knows no block's id."""

    def __init__(self, md: Markdown, fences: FenceRewriter) -> None:
        super().__init__(md)
        self._fences = fences

    def run(self, text: str) -> str:
        """Return the HTML with an id on each line of a contract, and such links sent to theirs."""
        # Python-Markdown also calls this for each heading's text, in which there is no block.
        for contract in self._fences.contracts if "<pre" in text else ():
            if not contract.options.hidden:
                text = _with_line_ids(text, contract.html_id)
        return _LINK.sub(r'<a href="\1#\2">', text)


def _with_line_ids(text: str, block_id: str) -> str:
    opening = rf'<(?:div|pre)\b[^>]* id="{re.escape(block_id)}".*?<code\b[^>]*>'
    code = re.search(rf"{opening}(.*?)</code>", text, re.DOTALL)
    if code is None:
        return text
    lines = _LINE.findall(code[1])
    ids = line_ids(block_id, (html.unescape(_TAG.sub("", line)) for line in lines))
    spans = (f'<span id="{each}">{line}</span>' for each, line in zip(ids, lines, strict=True))
    return f"{text[: code.start(1)]}{''.join(spans)}{text[code.end(1) :]}"
