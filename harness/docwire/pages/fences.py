"""List a page's tagged fences, each with the id that the Markdown extension gives its block."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from docwire.pages.blocks import Block, Comment, Fence, Heading
from docwire.pages.names import SectionNames
from docwire.pages.tags import Attribute, Info, parse_comment, parse_info

LINK_TITLE = "Example #"
"""A link with this title, followed by an id, is meant for that block of the page that it names."""


class TaggedFence(NamedTuple):
    """A contract as the page writes it."""

    fence: Fence
    info: Info
    attributes: tuple[Attribute, ...]
    """Those of the comment above it, and then its own."""
    mirror: str
    id: str
    """Its own `id`, or else one that an edit to another section does not change."""

    @property
    def is_hidden(self) -> bool:
        """Whether the contract is left out of the rendered page."""
        options = {key.lower(): value for key, value in self.attributes}
        return (options.get("hidden", "false") or "true").lower() == "true"


def tagged_fences(blocks: Iterable[Block]) -> Iterator[TaggedFence]:
    """Yield the fences that carry the tag, or that follow a comment which does."""
    names, counts = SectionNames(), Counter[str]()
    above, stem = None, "example"
    for block in blocks:
        if isinstance(block, Comment):
            above = parse_comment(block.text) or above
            continue
        if isinstance(block, Heading):
            stem = re.sub(r"[^\w-]", "-", f"{names.add(block.text)}-example")
        elif isinstance(block, Fence) and block.closed and not block.file:
            info = parse_info(block.info)
            if info.tagged or (above and not above.is_misspelt):
                counts[stem] += 1
                attributes = (*(above.attributes if above else ()), *info.attributes)
                own_id = {key.lower(): value for key, value in attributes}.get("id")
                mirror = (above and above.mirror) or ""
                yield TaggedFence(
                    block, info, attributes, mirror, own_id or f"{stem}-{counts[stem]}"
                )
        above = None
