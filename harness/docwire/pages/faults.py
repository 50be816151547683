"""Find tags that would be lost, and fences that the site would not render as code."""

import re
from collections.abc import Iterator

from docwire.findings import Finding
from docwire.pages.blocks import Block, Fence, Literal
from docwire.pages.includes import SCISSORS
from docwire.pages.options import Options
from docwire.pages.tags import Info, parse_comment, tagged_marker
from docwire.project.site import Site

DOCUMENTED_FORM = "```python {.contract}"
# What SuperFences accepts, with an example of each.
_RENDERER_VALUES = {
    "linenums": (re.compile(r"\d.*"), "1"),
    "hl_lines": (re.compile(r"\d+(-\d+)?([ \t]+\d+(-\d+)?)*"), "2 4-6"),
}


def stray_tags(block: Block) -> Iterator[Finding]:
    """Report tagged fences that the parser could only read as text."""
    for line in block.lines:
        if not tagged_marker(line.text) and not (
            isinstance(block, Literal) and parse_comment(line.text.lstrip("> \t"))
        ):
            continue
        if isinstance(block, Literal):
            yield Finding(
                line.where,
                "this contract is indented so far that it renders as plain text",
                "indent it less; to show a tag without running it, quote it in a longer fence",
            )
        else:
            cause = "a tagged fence must begin its line"
            yield Finding(line.where, cause, "break the line before the fence")


def swallowed_tags(fence: Fence) -> Iterator[Finding]:
    """Report an unclosed fence that hides a contract. A longer fence may quote one on purpose."""
    if not fence.marker:
        return
    inner = (n for n, line in enumerate(fence.body) if line.text.startswith(fence.marker))
    last_marker = max(inner, default=-1)
    for index, line in enumerate(fence.body):
        if opening := tagged_marker(line.text):
            overruns = opening.start() == 0 and opening[1].startswith(fence.marker)
        else:
            if not (line.text.startswith("<!--") and parse_comment(line.text)):
                continue
            overruns = index < last_marker
        if overruns or not fence.closed:
            yield Finding(
                fence.lines[0].where,
                f"this fence is not closed before the contract at {line.where}",
                f"close it with {fence.marker}",
            )
            return


def rendering_fault(fence: Fence, info: Info, options: Options, site: Site) -> Finding | None:
    """Return why a site would not show a contract as code. `--strict` notices none of these."""
    where = fence.lines[0].where

    def lacking(extension: str, cause: str, otherwise: str = "") -> Finding:
        fix = f"add `{extension}` under `markdown_extensions` in {site.file}{otherwise}"
        return Finding(where, cause, fix)

    if fence.on_list_marker:
        cause = "MkDocs does not render a fence on the line of a list marker"
        return Finding(where, cause, "move the fence to a line of its own")
    if (info.needs_superfences or fence.nested) and not site.has_superfences:
        return lacking("pymdownx.superfences", "this fence will not render without SuperFences")
    is_lenient = fence.info.endswith("}") or "docwire" in site.extensions
    for key, value in info.attributes:
        if key in _RENDERER_VALUES:
            pattern, example = _RENDERER_VALUES[key]
            # In braces a wrong value is ignored, but a missing one is not.
            if value is None or not (is_lenient or pattern.fullmatch(value)):
                cause = f"SuperFences prints a fence as text when `{key}` has no valid value"
                return Finding(where, cause, f'write it like {key}="{example}"')
    if "docwire" not in site.extensions:
        if info.needs_extension:
            cause = f"`{fence.info}` will not render as code"
            return lacking("docwire", cause, f", or write it as {DOCUMENTED_FORM}")
        if options.hidden:
            return lacking("docwire", "this `hidden` contract would be shown")
    if site.snippets is None and any(
        line.text.lstrip(" -").startswith(SCISSORS) for line in fence.body
    ):
        return lacking("pymdownx.snippets", "the site would show this include unexpanded")
    return None
