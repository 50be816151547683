"""Find inline code in prose that names a removed symbol, or a member that does not exist."""

import re
from collections.abc import Iterator, Sequence

from docwire.catalog.generated import member_tables
from docwire.catalog.model import Catalog
from docwire.findings import Finding, did_you_mean
from docwire.pages.blocks import Block, Comment, Heading, Prose
from docwire.pages.model import Page

_IGNORE = re.compile(r"(?i)<!--\s*docwire\s*:\s*ignore\s*-->")
_CODE_SPAN = re.compile(r"(?<![`\\])(`+)(?!`)(.+?)(?<!`)\1(?!`)", re.DOTALL)
_TOKEN = re.compile(r"""("[^"]*"|'[^']*')|(@?[^\W\d][\w.]*)\s*(\(|=(?!=))?|([(\[{])|([)\]}])""")
_EXEMPT = "or put <!-- docwire: ignore --> above the paragraph"


class Vocabulary:
    """The names that prose may use. A bare name stands for every symbol that has it."""

    def __init__(self, catalog: Catalog) -> None:
        self._members: dict[str, set[str]] = {}
        self._attributes: dict[str, set[str]] = {}
        self._open: set[str] = set()
        for path, row in catalog.rows.items():
            for name in _endings(path):
                self._members.setdefault(name, set()).update(each.name for each in row.members)
                self._attributes.setdefault(name, set()).update(row.symbol.attributes)
                self._open.update([name] * row.symbol.is_open)
        self._removed = {
            name: removal
            for removal in catalog.removals
            for name in _endings(removal.path)
            if name not in self._members
        }

    def faults(self, code: str) -> Iterator[tuple[str, str]]:
        """Yield the cause and fix of each fault in one code span."""
        callees: list[str] = []
        for _, word, after, opens, closes in _TOKEN.findall(code if code[:1] == "@" else ""):
            name = word.strip("@.")
            if word.startswith("@"):
                yield from self._mention(name)
            elif after == "=" and callees and callees[-1] in self._members:
                yield from self._member(callees[-1], name)
            if after == "(" or opens:
                callees.append(name)
            elif closes and callees:
                callees.pop()

    def _mention(self, name: str) -> Iterator[tuple[str, str]]:
        parts = name.split(".")
        for length in range(len(parts), 0, -1):
            head, rest = ".".join(parts[:length]), parts[length:]
            if removal := self._removed.get(head):
                use = " or ".join(f"`{each}`" for each in removal.use)
                yield f"`@{head}` was removed", f"{f'name {use}' if use else 'drop it'}, {_EXEMPT}"
                return
            if head in self._members:
                yield from self._member(head, rest[0]) if rest else ()
                return

    def _member(self, symbol: str, name: str) -> Iterator[tuple[str, str]]:
        members, others = self._members[symbol], self._attributes[symbol]
        if name not in members and name not in others and symbol not in self._open:
            cause = f"`@{symbol}` has no option `{name}`{did_you_mean(name, members)}"
            yield cause, f"correct it, {_EXEMPT}"


def check_prose(vocabulary: Vocabulary, page: Page) -> Iterator[Finding]:
    """Report each removed symbol or unknown member that a page's prose names."""
    for block in _checked_blocks(page):
        text = "\n".join(line.text for line in block.lines)
        for span in _CODE_SPAN.finditer(text) if "@" in text else ():
            for cause, fix in vocabulary.faults(span[2].strip()):
                where = block.lines[text.count("\n", 0, span.start())].where
                yield Finding(where, cause, fix)


def _checked_blocks(page: Page) -> Iterator[Block]:
    tables = [
        range(opening.span.stop, closing.span.start)
        for _, opening, closing in member_tables(page)
        if closing
    ]
    is_exempt = False
    for block in page.blocks:
        if isinstance(block, Comment):
            is_exempt = is_exempt or bool(_IGNORE.match(block.text))
            continue
        is_generated = any(block.span.start in table for table in tables)
        if isinstance(block, Prose | Heading) and not is_exempt and not is_generated:
            yield block
        is_exempt = False


def _endings(path: str) -> Sequence[str]:
    parts = path.split(".")
    return [".".join(parts[start:]) for start in range(len(parts))]
