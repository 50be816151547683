"""Label the cells of wide tables, so that a narrow screen can show each row as a card."""

from xml.etree.ElementTree import Element

from markdown.treeprocessors import Treeprocessor
from markdown.util import HTML_PLACEHOLDER_RE

_VERDICT_COLUMNS = ("Verdict", "Status")


class TableLabeller(Treeprocessor):
    """Sets attributes and not classes, because Material styles only a table without a class."""

    def run(self, root: Element) -> None:
        """Give each cell its column's heading as `data-label`."""
        for table in root.iter("table"):
            headings = ("".join(each.itertext()) for each in table.iterfind("thead/tr/th"))
            labels = [HTML_PLACEHOLDER_RE.sub("", each).strip() for each in headings]
            if len(labels) < 3:
                continue
            table.set("data-stacked", "")
            for row in table.iterfind("tbody/tr"):
                for label, cell in zip(labels, row, strict=False):
                    cell.set("data-label", label)
                    if label in _VERDICT_COLUMNS and cell is not row[0]:
                        cell.set("data-verdict", "")
