"""The markdown-it block rules that teach it what MkDocs renders.

CommonMark reads the body of an admonition or a tab as indented code, and HTML as opaque, so it
loses fences that a reader of the site sees. Here every container is an opening line with an
indented body, and a fence may begin on any line of one.
"""

import re
from dataclasses import dataclass
from enum import Enum

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, blockquote, heading, hr

from docwire.pages.myst import code_language, directive_name

MAX_DEPTH = 100
_INDENT = 4

_LIST_MARKER = r"(?:[-*+]|\d{1,9}[.)])[ \t]+"
_FENCE = re.compile(rf"((?:{_LIST_MARKER})*)(`{{3,}}|~{{3,}}|:{{3,}}(?=\{{))(.*)")
_FILE_INCLUDE = re.compile(r"\{\*\s*+(\S+?)(?:\s.*)?\*\}\s*$")
_LETTERED_ITEM = re.compile(
    r"((?:[a-z#]|[ivxlcdm]+|[IVXLCDM]{2,})[.)][ \t]+|[A-Z](?:\)|\. )[ \t]+)"
)
_QUOTED = re.compile(r"\"[^\"]*\"|'[^']*'")
_TITLED = re.compile(r"(?:!!!|\?\?\?\+?) ?[\w\"-]|===[+!]* +\"")
_ITEM = re.compile(rf"({_LIST_MARKER})|:[ \t]+|\[\^[^\]]+\]:[ \t]*")
_RAW_HTML = re.compile(
    r"<(div|details|section|figure|table|aside|article|center|p)\b(?![^>]*\bmarkdown\b)", re.I
)


class Dialect(Enum):
    """The renderer of a text. Renderers differ on where a fence ends and what is indented code."""

    MKDOCS = "mkdocs"
    COMMONMARK = "commonmark"
    DOCSTRING = "docstring"


@dataclass
class Progress:
    """The state that the rules share while they read one text."""

    dialect: Dialect
    has_lettered_lists: bool = False
    raw_html_until: int = -1


class TooDeepError(Exception):
    """Containers nest past `MAX_DEPTH` at the line whose index this holds."""


def _text(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]


def _progress(state: StateBlock) -> Progress:
    progress: Progress = state.env["progress"]
    return progress


def _literal(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Read indented code, which can begin only where a new block can."""
    if state.level > MAX_DEPTH:
        raise TooDeepError(start)
    if state.sCount[start] - state.blkIndent < _INDENT:
        return False
    progress = _progress(state)
    if progress.dialect is Dialect.DOCSTRING or start <= progress.raw_html_until:
        return False
    if state.tokens and not state.isEmpty(start - 1) and not _opens_block(state):
        return False
    line = start + 1
    while line < end and (state.isEmpty(line) or state.sCount[line] - state.blkIndent >= _INDENT):
        line += 1
    state.line = line
    state.push("literal", "", 0).map = [start, line]
    return True


def _opens_block(state: StateBlock) -> bool:
    return state.tokens[-1].type in ("container_open", "blockquote_open", "heading_close", "hr")


def _fence(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Read a fence at any indentation. On a site, it ends where SuperFences would end it."""
    opening = _FENCE.match(_text(state, start))
    if not opening:
        return False
    list_markers, marker, info = opening.groups()
    if marker[0] == "`" and "`" in info and "`" in _QUOTED.sub("", info):
        return False
    if marker[0] == ":" and code_language(info) is None:
        return False  # Fences within any other colon directive are found as they are in prose.
    if silent:
        return True
    exact = _progress(state).dialect is Dialect.MKDOCS
    indent = state.sCount[start] + len(list_markers)
    least = indent if exact else min(indent, state.blkIndent)
    line, closed = start + 1, False
    while line < end:
        text = _text(state, line)
        if text and state.sCount[line] < least:
            break
        if text.startswith(marker):
            rest, extra = text[len(marker) :].rstrip(), state.sCount[line] - indent
            closed = not (rest or extra) if exact else not rest.strip(marker[0]) and extra < _INDENT
            if closed:
                break
        line += 1
    if directive_name(info.strip()) and code_language(info.strip()) is None:
        inner = (_FENCE.match(_text(state, each)) for each in range(start + 1, line))
        if any(inner):  # A MyST container, such as {note} or {tab-set}.
            state.push("container_open", "", 1)
            state.md.block.tokenize(state, start + 1, line)
            state.push("container_close", "", -1)
            state.line = line + closed
            return True
    state.line = line + closed
    token = state.push("fence", "code", 0)
    token.info, token.markup, token.map = info.strip(), marker, [start, state.line]
    token.content = state.getLines(start + 1, line, indent, True)
    token.meta = {"closed": closed, "on_list_marker": bool(list_markers), "indent": indent}
    return True


def _file_include(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Read `{* path *}`, which markdown-include-variants turns into a fence showing the file."""
    found = _FILE_INCLUDE.match(_text(state, start))
    if found and not silent:
        state.line = start + 1
        token = state.push("file_include", "code", 0)
        token.content, token.map = found[1], [start, state.line]
    return bool(found)


def _container(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Read an admonition, details, a tab, a list item, a definition or a footnote."""
    text = _text(state, start)
    item = _ITEM.match(text)
    if not item and _progress(state).has_lettered_lists:
        item = _LETTERED_ITEM.match(text)
    if not item and not _TITLED.match(text):
        return False
    if silent:
        return True
    outer, shift, count = state.blkIndent, state.tShift[start], state.sCount[start]
    state.blkIndent += _INDENT * (max(count - outer, 0) // _INDENT + 1)
    if item and item[1] and _progress(state).dialect is not Dialect.MKDOCS:
        state.blkIndent = count + min(item.end(), _INDENT)
    if item:
        # The rest of an item's first line is the first line of its body.
        state.tShift[start] += item.end()
        state.sCount[start] = state.blkIndent
    else:
        state.push("prose", "", 0).map = [start, start + 1]
    state.push("container_open", "", 1)
    state.line = start + 1
    state.md.block.tokenize(state, start if item else start + 1, end)
    state.push("container_close", "", -1)
    state.line = max(state.line, start + 1)
    state.blkIndent, state.tShift[start], state.sCount[start] = outer, shift, count
    return True


def _comment(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Read an HTML comment. If a fence is inside, only the lines before the fence are taken."""
    if not _text(state, start).startswith("<!--"):
        return False
    if silent:
        return True
    line = start
    while "-->" not in _text(state, line) and line + 1 < end:
        if _fence(state, line + 1, end, True) or _text(state, line + 1).startswith("<!--"):
            if line > (progress := _progress(state)).raw_html_until:
                progress.raw_html_until = _next_line_with(state, line, end, "-->")
            break
        line += 1
    state.line = line + 1
    token = state.push("comment", "", 0)
    token.map = [start, state.line]
    token.content = " ".join(_text(state, each) for each in range(start, state.line))
    return True


def _prose(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Read a paragraph, a table or HTML, up to the next blank line or block."""
    progress = _progress(state)
    if start > progress.raw_html_until and (html := _RAW_HTML.match(_text(state, start))):
        progress.raw_html_until = _next_line_with(state, start, end, f"</{html[1]}")
    interrupters = state.md.block.ruler.getRules("prose")
    line = start + 1
    while line < end and not state.isEmpty(line):
        if any(rule(state, line, end, True) for rule in interrupters):
            break
        line += 1
    state.line = line
    state.push("prose", "", 0).map = [start, line]
    return True


def _next_line_with(state: StateBlock, start: int, end: int, text: str) -> int:
    return next((line for line in range(start, end) if text in _text(state, line)), end)


def block_parser() -> MarkdownIt:
    """Return a parser that runs only the block rules."""

    parser = MarkdownIt("zero", {"maxNesting": MAX_DEPTH + 2})
    parser.disable(["paragraph", "inline", "text_join"])
    ruler = parser.block.ruler
    ruler.push("literal", _literal)
    for rule in (_fence, _file_include, blockquote, heading, _comment, hr, _container):
        ruler.push(f"docwire{rule.__name__}", rule, {"alt": ["prose", "blockquote"]})
    ruler.push("prose", _prose)
    return parser
