"""Make wide tables readable: long names may wrap, and a narrow screen shows rows as cards."""

import re
from xml.etree.ElementTree import Element, SubElement

from markdown import Markdown
from markdown.treeprocessors import Treeprocessor
from markdown.util import HTML_PLACEHOLDER_RE

from docwire.rendering.generated_tables import generated_tables

_VERDICT_COLUMNS = ("Verdict", "Status")
# The longer a name is, the more places it may wrap at.
_BREAKS = {
    re.compile(r"\S{28}"): re.compile(r"(?<=[/:._=])(?=[^\W_])"),
    re.compile(r"\S{16}"): re.compile(r"(?<=\w[.=])(?=[^\W\d])"),
}


class TableFitter(Treeprocessor):
    """Sets attributes and not classes, because Material styles only a table without a class."""

    def __init__(self, md: Markdown, *, stacks: bool) -> None:
        super().__init__(md)
        self._stacks = stacks

    def run(self, root: Element) -> None:
        """Fit docwire's own tables and, if tables are to be stacked, all the others."""
        for table in list(root.iter("table") if self._stacks else generated_tables(self.md, root)):
            table.set("data-fitted", "")
            labels = [text_of(each) for each in table.iterfind("thead/tr/th")]
            if self._stacks and len(labels) >= 3:
                _label(table, labels)
            for code in table.findall(".//code"):
                _allow_breaks(code)


def text_of(element: Element) -> str:
    """Return an element's text, without the raw HTML in it."""
    return HTML_PLACEHOLDER_RE.sub("", "".join(element.itertext())).strip()


def _label(table: Element, labels: list[str]) -> None:
    """Give each cell its column's heading, and each card a title that says what it is about."""
    table.set("data-stacked", "")
    title = ""
    for row in table.iterfind("tbody/tr"):
        for label, cell in zip(labels, row, strict=False):
            cell.set("data-label", label)
            if label in _VERDICT_COLUMNS and cell is not row[0]:
                cell.set("data-verdict", "")
        first, text = row[0], text_of(row[0])
        if not len(first) and not (first.text or "").strip():  # It continues the row above.
            first.set("data-title", title)
        elif text and labels[0] and not any(map(str.isalpha, text)):
            first.set("data-title", f"{labels[0]}: ")
            title = f"{labels[0]}: {text}"
        else:
            title = text


def _allow_breaks(code: Element) -> None:
    """Let a long name, such as a test's, wrap between its words."""
    for length, breaks in _BREAKS.items():
        if not len(code) and code.text and length.search(code.text):
            code.text, *rest = breaks.split(code.text)
            for word in rest:
                SubElement(code, "wbr").tail = word
