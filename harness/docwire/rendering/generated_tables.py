"""Find the tables that `docwire update` wrote, in a page's tree."""

import re
from xml.etree.ElementTree import Element

from markdown import Markdown
from markdown.util import HTML_PLACEHOLDER_RE

CATALOG_FILTER = '<div class="catalog-filter">'
MEMBERS = re.compile(r"(?i)<!--\s*members\s*:\s*([\w.]+)\s*-->")


def member_tables(md: Markdown, root: Element) -> dict[Element, str]:
    """Return each member table with the path of its symbol."""
    tables, symbol = {}, ""
    for element in root.iter():
        if element.tag == "table" and symbol:
            tables[element], symbol = symbol, ""
        elif placeholder := HTML_PLACEHOLDER_RE.fullmatch((element.text or "").strip()):
            stashed = str(md.htmlStash.rawHtmlBlocks[int(placeholder[1])])
            if "members" in stashed and stashed.lstrip().startswith("<!--"):
                symbol = next(iter(MEMBERS.findall(stashed)), "")
    return tables


def generated_tables(md: Markdown, root: Element) -> dict[Element, str]:
    """Return the member tables with their symbols, and the catalog's tables with an empty one."""
    if any(str(each).startswith(CATALOG_FILTER) for each in md.htmlStash.rawHtmlBlocks):
        return dict.fromkeys(root.iter("table"), "")
    return member_tables(md, root)
