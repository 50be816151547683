"""Send a verdict's link to its very example, where the Markdown can name only the section."""

import re

from markdown.postprocessors import Postprocessor

from docwire.pages.line_ids import LINK_TITLE

_LINK = re.compile(rf'<a href="([^"#]*)(?:#[^"]*)?" title="{LINK_TITLE}([\w.-]+)">')


class ExampleLinker(Postprocessor):
    """Runs after the site has checked the section's anchor, since it knows no block's id."""

    def run(self, text: str) -> str:
        """Return the HTML, with the id from each such link's title as the link's anchor."""
        return _LINK.sub(r'<a href="\1#\2">', text)
