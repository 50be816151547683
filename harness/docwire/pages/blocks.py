"""Split Markdown into the blocks that docwire cares about."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from markdown_it.token import Token

from docwire.findings import FindingError
from docwire.pages import myst
from docwire.pages.lines import Line
from docwire.pages.rules import MAX_DEPTH, Dialect, Progress, TooDeepError, block_parser

_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?\n)(?:\.\.\.|---)[ \t]*\n", re.DOTALL)
_UNDERLINE = re.compile(r"[> \t]*+(?:=++|-++)[ \t]*")
_parser = cache(block_parser)


@dataclass(frozen=True, slots=True)
class Block:
    """A run of lines: `span` indexes the lines that were scanned."""

    span: range
    lines: Sequence[Line]


@dataclass(frozen=True, slots=True)
class Fence(Block):
    """A fenced code block. Its `body` has lost the container's indentation."""

    marker: str
    info: str
    body: tuple[Line, ...]
    closed: bool
    on_list_marker: bool
    nested: bool
    file: str = ""
    """For a `{* path *}` line, which has no body, the file that it shows."""


@dataclass(frozen=True, slots=True)
class Heading(Block):
    """A heading, whose `text` is still Markdown."""

    text: str
    level: int


@dataclass(frozen=True, slots=True)
class Comment(Block):
    """An HTML comment that begins a line, with its delimiters, on one line."""

    text: str


@dataclass(frozen=True, slots=True)
class Prose(Block):
    """A paragraph, a table or HTML."""


@dataclass(frozen=True, slots=True)
class Literal(Block):
    """Indented code, in which a fence is only text."""


def scan(
    lines: Sequence[Line], dialect: Dialect, *, has_lettered_lists: bool = False
) -> list[Block]:
    """Return the blocks of a text, in order."""
    text = _without_front_matter("\n".join([line.text for line in lines]) + "\n")
    try:
        tokens = _parser().parse(text, {"progress": Progress(dialect, has_lettered_lists)})
    except TooDeepError as error:
        cause = f"containers are nested more than {MAX_DEPTH} deep"
        raise FindingError(lines[error.args[0]].where, cause, "flatten them") from None
    return list(_blocks(tokens, lines))


def _without_front_matter(text: str) -> str:
    """Replace front matter with blank lines. As in MkDocs, only a YAML mapping counts."""
    found = _FRONT_MATTER.match(text)
    if not found:
        return text
    import yaml  # Only now, since it slows the start of every pytest run.

    try:
        is_mapping = isinstance(yaml.compose(found[1], yaml.SafeLoader), yaml.MappingNode)
    except yaml.YAMLError:
        return text
    return "\n" * found[0].count("\n") + text[found.end() :] if is_mapping else text


def _blocks(tokens: list[Token], lines: Sequence[Line]) -> Iterator[Block]:
    for index, token in enumerate(tokens):
        if token.map is None or token.nesting:
            continue
        start, stop = token.map
        span, own = range(start, stop), lines[start:stop]
        if token.type == "fence":
            body = tuple(map(Line.holding, own[1:], token.content.split("\n")[:-1]))
            if myst.code_language(token.info) is not None:
                body = tuple(myst.without_options(body))
            meta = token.meta
            nested = bool(token.level or meta["indent"])
            yield Fence(
                span,
                own,
                token.markup,
                token.info,
                body,
                meta["closed"],
                meta["on_list_marker"],
                nested,
            )
        elif token.type == "file_include":
            language = token.content.rpartition(".")[2]
            yield Fence(span, own, "", language, (), True, False, False, token.content)
        elif token.type == "inline":
            yield Heading(span, own, token.content, len(tokens[index - 1].markup))
        elif token.type == "comment":
            yield Comment(span, own, token.content)
        elif token.type == "literal":
            yield Literal(span, own)
        elif token.type == "prose":
            if start + 1 < len(lines) and _UNDERLINE.fullmatch(lines[start + 1].text):
                level = 1 if "=" in lines[start + 1].text else 2
                yield Heading(range(start, start + 1), own[:1], own[0].text.lstrip("> \t"), level)
                span, own = span[2:], own[2:]
            if own:
                yield Prose(span, own)
