"""Link the names in a page's prose and member tables to the pages that mkdocstrings writes."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from xml.etree.ElementTree import Element

from markdown import Markdown
from markdown.treeprocessors import Treeprocessor

from docwire.pages.blocks import Comment, Fence
from docwire.rendering.fences import FenceRewriter
from docwire.rendering.generated_tables import MEMBERS, member_tables

_IMPORT = re.compile(r"^\s*from ([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
_MENTION = re.compile(r"@?(\w+)((?:\.\w+)*)(?:\(.*\))?")
_CLASS = re.compile(r"@?([A-Z]\w*[a-z]\w*)(?:\(.*\))?")
_SENTENCE_END = re.compile(r"[.!?](?:\s|$)")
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
        for table, symbol in member_tables(self.md, root).items():
            for cell in table.iterfind("tbody/tr/td[1]"):
                if len(cell) and cell[0].tag == "code":
                    _link(cell[0], f"{symbol}.{cell[0].text}".partition("=")[0])
        paths, linked = self._paths(), set[str]()
        for element, owner in list(_unlinked(root)):
            if element.tag in _HEADINGS:
                linked.clear()
            elif path := _meaning(element.text or "", owner, paths):
                if path not in linked and "." in path:
                    _link(element, path)
                linked.add(path)

    def _paths(self) -> dict[str, str]:
        """Return the dotted path of each name that the page has a table for, or imports."""
        tabled, imported = [], list(self._packages)
        for block in self._fences.blocks:
            if isinstance(block, Comment):
                tabled += MEMBERS.findall(block.text)
            elif isinstance(block, Fence):
                code = "\n".join(line.text.partition("#")[0] for line in block.body)
                for module, names in _IMPORT.findall(code):
                    imported += [f"{module}.{x.strip()}" for x in names.strip("()").split(",")]
        # A method's table, as that of `Tools.call`, says nothing about a bare `call`.
        tabled = [path for path in tabled if not path.rsplit(".", 2)[-2:][0][:1].isupper()]
        return self._by_name(imported) | self._by_name(tabled)

    def _by_name(self, paths: list[str]) -> dict[str, str]:
        """Return the paths in our packages by their last name, unless two of them share it."""
        own = {path for path in paths if path.partition(".")[0] in self._packages}
        counts = Counter(path.rpartition(".")[2] for path in own)
        return {name: path for path in own if counts[name := path.rpartition(".")[2]] == 1}


def _meaning(code: str, owner: str, paths: dict[str, str]) -> str:
    """Return the path that inline code stands for, if it is known.

    After a class in the same sentence, a bare function's name may be that of a method. It is
    linked as one, so it stays plain code if the class has no such method.
    """
    mention = _MENTION.fullmatch(code)
    if not mention or mention[1] not in paths:
        return ""
    if owner and code[0].islower() and not mention[2]:
        return f"{paths[owner]}.{mention[1]}" if owner in paths else ""
    return paths[mention[1]] + mention[2]


def _unlinked(parent: Element) -> Iterator[tuple[Element, str]]:
    """Yield the headings, and the inline code that is outside headings and links, in order.

    With each comes the name of the last class that its sentence has mentioned before it.
    """
    owner = ""
    for element in parent:
        if element.tag == "code" or element.tag in _HEADINGS:
            yield element, owner
        elif element.tag not in ("a", "autoref", "pre", "small", "thead"):
            yield from _unlinked(element)
        code = element.text if element.tag == "code" else element.findtext("code")
        if element.tag in ("code", "a") and (mention := _CLASS.fullmatch(code or "")):
            owner = mention[1]
        if _SENTENCE_END.search(element.tail or ""):
            owner = ""


def _link(code: Element, path: str) -> None:
    """Turn a `code` element into a cross-reference that holds it."""
    inner = Element("code", code.attrib)
    inner.text, code.text = code.text, None
    code.tag, code.attrib = "autoref", {"identifier": path, "optional": ""}
    code.append(inner)
