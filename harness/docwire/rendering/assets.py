"""Put the style sheet and the catalog's filter into the pages that need them."""

from importlib.resources import files

from markdown.postprocessors import Postprocessor

from docwire.rendering.generated_tables import CATALOG_FILTER

_STYLED = (CATALOG_FILTER, '<p class="contract-mark">', "<table data-fitted")


class AssetWriter(Postprocessor):
    """Writes them into the page, because an extension cannot add a file to the site."""

    def run(self, text: str) -> str:
        """Return the HTML, with what it needs at its end."""
        if any(each in text for each in _STYLED):
            text += f"\n<style>{_read('style.css')}</style>"
        if CATALOG_FILTER in text:
            text += f"\n<script>{_read('filter.js')}</script>"
        return text


def _read(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
