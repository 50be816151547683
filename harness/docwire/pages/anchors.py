"""The anchors of a page's headings: the built site's, or GitHub's for a page outside any site."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

from docwire.pages.blocks import Block, Heading, Prose
from docwire.pages.names import LONGEST_HEADING, visible_text
from docwire.project.references import resolved
from docwire.project.site import Site

# The extensions that can change a heading's text or id. Others are never imported.
_INLINE_EXTENSIONS = re.compile(
    r"attr_list|extra|footnotes|legacy_em|smarty|wikilinks|pymdownx\.(arithmatex|betterem|caret|"
    r"critic|emoji|escapeall|extra|inlinehilite|keys|magiclink|mark|smartsymbols|tilde)"
)
_DEFINITION = re.compile(r" {0,3}\[[^\]]+\]:")
_EXPLICIT_ID = re.compile(r"\{[^{}]*(?:#|\bid=)[^{}]*\}")


class PageAnchors:
    """Collects a page's headings, and works out their anchors when the first one is wanted."""

    def __init__(self, site: Site | None) -> None:
        self._site = site
        self._headings: list[str] = []
        self._prose: list[str] = []

    def add(self, block: Block) -> None:
        """Add the next block. Prose may define a link that a heading uses, or take an id."""
        if isinstance(block, Heading):
            self._headings.append(block.text)
        elif isinstance(block, Prose) and self._site:
            for _, _, text in block.lines:
                if text.startswith("#"):  # Python-Markdown needs no space after a heading's hashes.
                    self._headings.append(text.strip("# "))
                elif "]:" in text or "{" in text:
                    self._prose.append(text)

    def latest(self) -> Callable[[], str]:
        """Return a function that gives the latest heading's anchor, once the page is all added."""
        return partial(self._anchor, len(self._headings) - 1) if self._headings else str

    def _anchor(self, number: int) -> str:
        return self._anchors[number]

    @cached_property
    def _anchors(self) -> list[str]:
        return heading_anchors(self._headings, self._site, self._prose)


def heading_anchors(
    headings: Sequence[str], site: Site | None, prose: Sequence[str] = ()
) -> list[str]:
    """Return the anchors of all the headings of one page. One that is far too long gets none."""
    short = [text for text in headings if len(text) <= LONGEST_HEADING]
    found = _on_site(short, site, prose) if site else _on_github(short)
    return [next(found, "") if len(text) <= LONGEST_HEADING else "" for text in headings]


def _on_site(headings: Sequence[str], site: Site, prose: Sequence[str]) -> Iterator[str]:
    """Have Python-Markdown render the headings, under the site's own settings."""
    from markdown import Markdown
    from markdown.extensions import toc

    renderer = Markdown()
    for name, options in site.extensions.items():
        if _INLINE_EXTENSIONS.fullmatch(name):
            # The site's own packages may be missing where only the tests are run.
            with suppress(ImportError, AttributeError, KeyError):
                renderer.registerExtensions([name], {name: resolved(options)})
    written = site.extensions.get("toc", {})
    settings = {"separator": written.get("separator", "-")}
    if "slugify" in written:
        try:
            settings["slugify"] = resolved(written["slugify"])
        except (ImportError, AttributeError):
            settings["slugify"] = toc.slugify_unicode
    renderer.registerExtensions([toc.TocExtension(**settings)], {})
    context = [
        text.lstrip("> \t")
        for text in prose
        if len(text) <= LONGEST_HEADING and (_DEFINITION.match(text) or _EXPLICIT_ID.search(text))
    ]
    # An attribute list on a line of its own belongs to the paragraph above it.
    context = [f"Text\n{text}" if text.startswith("{") else text for text in context]
    renderer.convert("\n\n".join([*(f"# {text} #" for text in headings), *context]))
    tokens: list[dict[str, Any]] = getattr(renderer, "toc_tokens", [])
    # If markup has swallowed a heading, no anchor can be matched with its heading.
    return iter([token["id"] for token in tokens] if len(tokens) >= len(headings) else [])


def _on_github(headings: Sequence[str]) -> Iterator[str]:
    """Keep letters, marks, digits, `_`, `-` and spaces, and number the repeats from `-1`."""
    taken: set[str] = set()
    repeats = Counter[str]()
    for heading in headings:
        text = visible_text(heading).lower()
        kept = (c for c in text if c in " -" or re.match("L|M|N[dl]|Pc", unicodedata.category(c)))
        anchor = slug = "".join(kept).replace(" ", "-")
        while anchor in taken:
            repeats[slug] += 1
            anchor = f"{slug}-{repeats[slug]}"
        taken.add(anchor)
        yield anchor
