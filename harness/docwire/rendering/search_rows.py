"""Make each row of a table a result of its own in the search of Material and Zensical.

They index a section as one text, in which the cells run together, so a result shows the wrong row.
Each row is given to them again in a `<template>`, which they read and a browser does not show.
"""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement

from markdown import Markdown
from markdown.extensions.toc import unique
from markdown.treeprocessors import Treeprocessor

from docwire.rendering.generated_tables import generated_tables
from docwire.rendering.tables import text_of

_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}


class RowIndexer(Treeprocessor):
    """Indexes the rows of docwire's own tables or, if `every_table`, of all."""

    def __init__(self, md: Markdown, *, every_table: bool) -> None:
        super().__init__(md)
        self._every_table = every_table

    def run(self, root: Element) -> None:
        """Put the entries at the end of their section, where they cut no other text off from it."""
        if "mkdocstrings_ids" in self.md.treeprocessors:
            return  # This is one docstring, so the page's other ids are not known.
        symbols = generated_tables(self.md, root)
        ids = {each.attrib["id"] for each in root.iterfind(".//*[@id]")}
        children: list[Element] = []
        entries: list[Element] = []
        subject = ""
        for child in root:
            if child.tag in _HEADINGS:
                children += entries
                entries, subject = [], text_of(child[0]) if _begins_with_code(child) else ""
            children.append(child)
            for table in child.iter("table"):
                if self._every_table or table in symbols:
                    owner = _short(symbols[table]) or subject if table in symbols else ""
                    entries += _entries(table, owner, ids)
        root[:] = [*children, *entries]


def _entries(table: Element, owner: str, ids: set[str]) -> Iterator[Element]:
    """Yield an entry for each row. One that begins with a name gets a title and a link too."""
    labels = [text_of(each) for each in table.iterfind("thead/tr/th")]
    if not labels:
        return
    table.set("data-search-exclude", "")
    for row in table.iterfind("tbody/tr"):
        entry = Element("template")
        # Raw HTML stays in, as the placeholders that are filled in later.
        texts = ["".join(cell.itertext()).strip() for cell in row]
        cells = list(zip(labels, texts, strict=False))
        if _begins_with_code(row[0]):
            name = cells.pop(0)[1]
            if owner and not name.startswith(("-", "$")):  # Nobody writes those with an owner.
                name = f"{owner}.{name}"
            slug = "-".join(re.findall(r"\w+", f"row {owner} {text_of(row[0])}".lower()))
            row.set("id", row.get("id") or unique(slug, ids))
            SubElement(entry, "h6", id=row.attrib["id"]).text = name
        SubElement(entry, "p").text = " · ".join(
            f"{label}: {text}" if label else text for label, text in cells if text
        )
        yield entry


def _begins_with_code(element: Element) -> bool:
    """Whether it begins with code, which may have become a link to the API reference."""
    has_text = bool((element.text or "").strip())
    return not has_text and len(element) > 0 and element[0].tag in ("code", "autoref")


def _short(path: str) -> str:
    """Return a symbol's name, and a method's with its class."""
    owner, _, name = ".".join(path.split(".")[-2:]).rpartition(".")
    return f"{owner}.{name}" if owner[:1].isupper() else name
