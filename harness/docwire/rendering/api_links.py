"""Link the names in a page's prose and member tables to the pages that mkdocstrings writes."""

import re
from collections.abc import Collection, Iterator
from xml.etree.ElementTree import Element

from markdown import Markdown
from markdown.treeprocessors import Treeprocessor
from markdown.util import HTML_PLACEHOLDER_RE

from docwire.pages.blocks import Comment, Fence
from docwire.rendering.fences import FenceRewriter

_MEMBERS = re.compile(r"(?i)<!--\s*members\s*:\s*([\w.]+)\s*-->")
_IMPORT = re.compile(r"^\s*from ([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
_MENTION = re.compile(r"@?(\w+)((?:\.\w+)*)(?:\(.*\))?")
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}


class ApiLinker(Treeprocessor):
    """Writes optional cross-references, so a name that has no entry stays plain code."""

    def __init__(self, md: Markdown, fences: FenceRewriter, packages: Collection[str]) -> None:
        super().__init__(md)
        self._fences, self._packages = fences, packages

    def run(self, root: Element) -> None:
        """Link each member in a table, and the first mention of a name in each section."""
        if "mkdocs-autorefs" not in self.md.inlinePatterns:
            return
        for symbol, table in self._member_tables(root):
            for cell in table.iterfind("tbody/tr/td[1]"):
                if len(cell) and cell[0].tag == "code":
                    _link(cell[0], f"{symbol}.{cell[0].text}".partition("=")[0])
        paths, linked = self._paths(), set[str]()
        for element in list(_unlinked(root)):
            if element.tag in _HEADINGS:
                linked.clear()
            elif (mention := _MENTION.fullmatch(element.text or "")) and mention[1] in paths:
                path = paths[mention[1]] + mention[2]
                if path not in linked and "." in path:
                    linked.add(path)
                    _link(element, path)

    def _paths(self) -> dict[str, str]:
        """Return the dotted path of each name that the page imports or has a table for."""
        found = list(self._packages)
        for block in self._fences.blocks:
            if isinstance(block, Comment):
                found += _MEMBERS.findall(block.text)
            elif isinstance(block, Fence):
                code = "\n".join(line.text.partition("#")[0] for line in block.body)
                for module, names in _IMPORT.findall(code):
                    found += [f"{module}.{name.strip()}" for name in names.strip("()").split(",")]
        own = (path for path in found if path.partition(".")[0] in self._packages)
        return {path.rpartition(".")[2]: path for path in own}

    def _member_tables(self, root: Element) -> Iterator[tuple[str, Element]]:
        symbol = ""
        for element in root.iter():
            if element.tag == "table" and symbol:
                yield symbol, element
                symbol = ""
            elif placeholder := HTML_PLACEHOLDER_RE.fullmatch((element.text or "").strip()):
                stashed = str(self.md.htmlStash.rawHtmlBlocks[int(placeholder[1])])
                if "members" in stashed and stashed.lstrip().startswith("<!--"):
                    symbol = next(iter(_MEMBERS.findall(stashed)), "")


def _unlinked(parent: Element) -> Iterator[Element]:
    """Yield the headings, and the inline code that is outside headings and links, in order."""
    for element in parent:
        if element.tag == "code" or element.tag in _HEADINGS:
            yield element
        elif element.tag not in ("a", "autoref", "pre", "small", "thead"):
            yield from _unlinked(element)


def _link(code: Element, path: str) -> None:
    """Turn a `code` element into a cross-reference that holds it."""
    inner = Element("code", code.attrib)
    inner.text, code.text = code.text, None
    code.tag, code.attrib = "autoref", {"identifier": path, "optional": ""}
    code.append(inner)
