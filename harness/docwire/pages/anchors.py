"""The anchors that MkDocs gives to headings."""

import re
import unicodedata
from functools import cache

from markdown_it import MarkdownIt

_ATTRIBUTES = re.compile(r"\s+\{:?([^{}]*)\}\s*$")
_INLINE_MARKUP = re.compile(r"[\[<&_\\]")
_COUNTED = re.compile(r"(.*)_(\d+)")
_inline_parser = cache(MarkdownIt)


class Anchors:
    """Hands out the anchors of one page, as Python-Markdown's `toc` does."""

    def __init__(self, *, keep_unicode: bool = False) -> None:
        self._keep_unicode = keep_unicode
        self._taken: set[str] = set()
        self._latest: dict[str, str] = {}

    def add(self, heading: str) -> str:
        """Return the anchor of the next heading."""
        attributes = _ATTRIBUTES.search(heading)
        if attributes and (explicit := re.search(r"(?:^|\s)#(\S+)", attributes[1])):
            anchor = explicit[1]
        else:
            slug = self._slug(heading[: attributes.start()] if attributes else heading)
            anchor = self._latest.get(slug, slug)
            while not anchor or anchor in self._taken:
                counted = _COUNTED.fullmatch(anchor)
                anchor = f"{counted[1]}_{int(counted[2]) + 1}" if counted else f"{anchor}_1"
            self._latest[slug] = anchor
        self._taken.add(anchor)
        return anchor

    def _slug(self, text: str) -> str:
        if _INLINE_MARKUP.search(text):
            tokens = _inline_parser().parseInline(text)[0].children or []
            text = "".join(each.content for each in tokens if each.type in ("text", "code_inline"))
        if not self._keep_unicode:
            text = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
        return re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", text).strip().lower())
