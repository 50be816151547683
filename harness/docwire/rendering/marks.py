"""Say under each contract what was checked, and what it needs in order to run."""

import re
from collections.abc import Iterator
from html import escape

from markdown import Markdown
from markdown.postprocessors import Postprocessor

from docwire.pages.fences import CodeBlock
from docwire.pages.model import Runner
from docwire.pages.options import Options
from docwire.project.settings import Settings
from docwire.rendering.fences import FenceRewriter

_ASSERTION = re.compile(r"^\s*(assert\b|with pytest\.(raises|warns)\b)", re.MULTILINE)
_SHOWN_OUTPUT = re.compile(r"^\s*#>", re.MULTILINE)


class MarkWriter(Postprocessor):
    """Adds a paragraph of the class `contract-mark` after each rendered contract."""

    def __init__(self, md: Markdown, fences: FenceRewriter, settings: Settings) -> None:
        super().__init__(md)
        self._fences, self._settings = fences, settings

    def run(self, text: str) -> str:
        """Return the HTML with its marks."""
        # Python-Markdown also calls this for each heading's text, in which there is no block.
        if "<pre" not in text:
            return text
        for contract, mark in self._marks():
            if (end := _end_of_block(text, contract.html_id)) is not None:
                text = f"{text[:end]}\n{mark}{text[end:]}"
        return text

    def _marks(self) -> Iterator[tuple[CodeBlock, str]]:
        groups: dict[str, list[CodeBlock]] = {}
        for contract in self._fences.contracts:
            if contract.findings:
                continue  # `docwire check` reports them, and nothing was checked.
            options = contract.options
            is_shared = options.group or self._settings.share == "page"
            earlier = groups.setdefault(options.group, []) if is_shared else []
            sentences = [self._outcome(contract, options), *_needs(options, earlier)]
            yield contract, f'<p class="contract-mark">{" ".join(sentences)}</p>'
            if not options.skip:
                earlier.append(contract)

    def _outcome(self, contract: CodeBlock, options: Options) -> str:
        if options.skip:
            return f"<b>Not checked.</b> It is skipped: {_clause(options.skip)}"
        if options.xfail:
            return f'<b class="contract-fails">Known to fail:</b> {_clause(options.xfail)}'
        claims = list(self._claims(contract, options))
        last = claims.pop()
        what = f"{', '.join(claims)} and {last}" if claims else last
        if options.raises:
            return f'<b class="contract-fails">✓ Checked to fail:</b> it {what}.'
        return f'<b class="contract-holds">✓ Checked:</b> it {what}.'

    def _claims(self, contract: CodeBlock, options: Options) -> Iterator[str]:
        code = "\n".join(line.text for line in contract.fence.body)
        if contract.mirror:
            yield f"is a copy of {_code(contract.mirror)}"
            if contract.runner is Runner.NONE:
                return
        if options.raises:
            yield f"raises {_code(options.raises)}"
        else:
            is_asserting = contract.runner.is_python and _ASSERTION.search(code)
            yield "passes its assertions" if is_asserting else "runs without an error"
        if contract.runner is Runner.DOCTEST:
            yield "gives the results shown"
        elif self._settings.check_output and _SHOWN_OUTPUT.search(code):
            yield f"prints what the {_code('#>')} lines show"


def _needs(options: Options, earlier: list[CodeBlock]) -> Iterator[str]:
    """Yield a sentence for each thing without which a copy of the block would not run."""
    if shown := [each for each in earlier if not each.options.hidden]:
        first, last = (f'<a href="#{escape(each.html_id)}">' for each in (shown[0], shown[-1]))
        if len(shown) == 1:
            yield f"It continues {last}an earlier example</a>, so run that first."
        else:
            yield (
                f"It continues {len(shown)} earlier examples, from {first}the first</a> "
                f"to {last}the latest</a>, so run those first."
            )
    if len(shown) < len(earlier):
        yield "It needs set-up that this page does not show."
    if options.fixtures:
        noun = "fixtures" if len(options.fixtures) > 1 else "fixture"
        yield f"It uses the pytest {noun} {', '.join(map(_code, options.fixtures))}."
    if options.requires:
        prefix = "Python " if options.requires[0].isdigit() else ""
        yield f"It is checked only with {prefix}{_code(options.requires)}."


def _end_of_block(html: str, block_id: str) -> int | None:
    """Return where a contract's element ends. The code inside it is escaped, so it has no tags."""
    opening = re.search(rf'<(div|pre)\b[^>]* id="{re.escape(block_id)}"', html)
    if opening is None:
        return None
    depth = 0
    for tag in re.compile(rf"<(/?){opening[1]}\b[^>]*>").finditer(html, opening.start()):
        depth += -1 if tag[1] else 1
        if not depth:
            return tag.end()
    return None


def _clause(reason: str) -> str:
    return f"{escape(reason.rstrip('.'))}."


def _code(text: str) -> str:
    return f"<code>{escape(text)}</code>"
