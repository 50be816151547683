"""Name a page's sections. A contract with no `id` takes the name of its section."""

import re
import unicodedata
from functools import cache

from markdown_it import MarkdownIt

LONGEST_HEADING = 1_000
"""Only this much of a heading is read, because inline Markdown can take quadratic time."""

_ATTRIBUTES = re.compile(r"\s\{:?([^{}]*)\}\s*$")
_INLINE_MARKUP = re.compile(r"[\[<&_\\]")
_COUNTED = re.compile(r"(.*)_(\d+)")
_inline_parser = cache(MarkdownIt)


class SectionNames:
    """Gives each heading of one page a unique name.

    The names are test ids, so they follow one fixed rule. They resemble MkDocs' default anchors,
    but a link must take its anchor from `docwire.pages.anchors`.
    """

    def __init__(self, *, keep_unicode: bool = False) -> None:
        self._keep_unicode = keep_unicode
        self._taken: set[str] = set()
        self._latest: dict[str, str] = {}

    def add(self, heading: str) -> str:
        """Return the name of the next heading."""
        heading = heading[:LONGEST_HEADING]
        attributes = _ATTRIBUTES.search(heading)
        if attributes and (explicit := re.search(r"(?:^|\s)#(\S+)", attributes[1])):
            name = explicit[1]
        else:
            slug = self._slug(heading[: attributes.start()] if attributes else heading)
            name = self._latest.get(slug, slug)
            while not name or name in self._taken:
                counted = _COUNTED.fullmatch(name)
                name = f"{counted[1]}_{int(counted[2]) + 1}" if counted else f"{name}_1"
            self._latest[slug] = name
        self._taken.add(name)
        return name

    def _slug(self, text: str) -> str:
        if _INLINE_MARKUP.search(text):
            text = visible_text(text)
        if not self._keep_unicode:
            text = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
        return re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", text).strip().lower())


def visible_text(markdown: str) -> str:
    """Return inline CommonMark without its markup."""
    tokens = _inline_parser().parseInline(markdown)[0].children or []
    return "".join(each.content for each in tokens if each.type in ("text", "code_inline"))
