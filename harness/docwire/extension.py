"""The Markdown extension, which a site lists as `docwire` under `markdown_extensions`."""

from pathlib import Path
from typing import Any

from markdown import Markdown
from markdown.extensions import Extension

from docwire.project.settings import Settings, read_settings
from docwire.rendering.api_links import ApiLinker
from docwire.rendering.assets import AssetWriter
from docwire.rendering.example_links import ExampleLinker
from docwire.rendering.fences import FenceRewriter
from docwire.rendering.marks import MarkWriter
from docwire.rendering.prompts import CopyWriter
from docwire.rendering.search_rows import RowIndexer
from docwire.rendering.tables import TableFitter

# After pymdownx.snippets (32), and before SuperFences (25, or 31.05 with `preserve_tabs`).
_BEFORE_FENCES = 31.5
# After inline markup is parsed (20), and before white space is added (10).
_AFTER_INLINE = 15
# After every step that collects headings, of which the last has 0.
_AFTER_HEADINGS = -1
# After the highlighted blocks are put back into the page (30).
_AFTER_BLOCKS = 15


class ContractExtension(Extension):
    """Makes every spelling of the `contract` tag render, and removes `hidden` contracts.

    Args:
        **options: `marks=True` says under each contract what was checked. `stack_tables=True`
            shows each row of a wide table as a card on a narrow screen. `search_rows=True`
            makes each row of every table a search result of its own. `api_links` lists the
            packages whose names are linked to their mkdocstrings pages.
    """

    def __init__(self, **options: Any) -> None:
        self.config = {
            "marks": [False, "Say under each contract what was checked"],
            "stack_tables": [False, "Show a wide table's rows as cards on a narrow screen"],
            "search_rows": [False, "Make each row of every table a search result of its own"],
            "api_links": [[], "The packages whose names link to their mkdocstrings pages"],
        }
        super().__init__(**options)

    def extendMarkdown(self, md: Markdown) -> None:  # noqa: N802
        """Add the extension's steps to a Markdown instance. Python-Markdown calls this."""
        settings = _nearest_settings() if self.getConfig("marks") else Settings()
        fences = FenceRewriter(md, settings, gives_ids=self.getConfig("marks"))
        md.preprocessors.register(fences, "docwire", _BEFORE_FENCES)
        md.postprocessors.register(CopyWriter(md), "docwire-copy", _AFTER_BLOCKS)
        md.postprocessors.register(AssetWriter(md), "docwire-assets", _AFTER_BLOCKS - 1)
        if self.getConfig("marks"):
            marks = MarkWriter(md, fences, settings)
            md.postprocessors.register(marks, "docwire-marks", _AFTER_BLOCKS)
            md.postprocessors.register(ExampleLinker(md, fences), "docwire-examples", _AFTER_BLOCKS)
        if packages := self.getConfig("api_links"):
            linker = ApiLinker(md, fences, [packages] if isinstance(packages, str) else packages)
            md.treeprocessors.register(linker, "docwire-api-links", _AFTER_INLINE)
        fitter = TableFitter(md, stacks=self.getConfig("stack_tables"))
        md.treeprocessors.register(fitter, "docwire-tables", _AFTER_INLINE - 1)
        indexer = RowIndexer(md, every_table=self.getConfig("search_rows"))
        md.treeprocessors.register(indexer, "docwire-rows", _AFTER_HEADINGS)


def _nearest_settings() -> Settings:
    """Return the settings of the project in which the site is being built."""
    folder = Path.cwd()
    return next(filter(None, map(read_settings, (folder, *folder.parents))), Settings())
