"""Make the copy button of a shell or Python session copy only what is typed."""

import html
import re

from markdown.postprocessors import Postprocessor

_BLOCK = re.compile(r"(<pre\b[^>]*>(?:<span></span>)?<code\b[^>]*)>(.*?)(?=</code>)", re.DOTALL)
# Pygments gives a prompt the class `gp`, and also the name of a virtual environment before it.
_PROMPT = re.compile(r'(?:<span class="gp[ "][^>]*>[^<]*</span>(?: (?=<span class="gp))?)+')
_TAG = re.compile(r"<[^>]*>")


class CopyWriter(Postprocessor):
    """Sets `data-copy`, which the copy buttons of Material and Zensical prefer to the text."""

    def run(self, text: str) -> str:
        """Return the HTML, with that attribute on each block that has a prompt."""
        return _BLOCK.sub(_with_typed_text, text) if '<span class="gp' in text else text


def _with_typed_text(block: re.Match[str]) -> str:
    opening, code = block.groups()
    typed: list[str] = []
    for line in code.split("\n"):
        if prompt := _PROMPT.search(line):
            typed.append(_text(line[prompt.end() :]))
        elif typed and typed[-1].endswith("\\"):
            typed.append(_text(line))
    if not typed or "data-copy" in opening:
        return block[0]
    value = html.escape("\n".join(typed)).replace("\n", "&#10;")
    return f'{opening} data-copy="{value}">{code}'


def _text(markup: str) -> str:
    return html.unescape(_TAG.sub("", markup))
