"""The ids of a rendered contract's lines, by which a proof links to its statement."""

import zlib
from collections import Counter
from collections.abc import Iterable

LINK_TITLE = "Example #"
"""A link with this title, followed by an id, is meant for that place in the page that it names."""


def line_ids(block_id: str, lines: Iterable[str]) -> list[str]:
    """Return an id for each line. It goes by the line's text, so that other edits keep it."""
    counts, ids = Counter[str](), []
    for line in lines:
        checksum = f"{zlib.crc32(''.join(line.split()).encode(errors='replace')):08x}"[:6]
        counts[checksum] += 1
        repeat = f"-{counts[checksum]}" if counts[checksum] > 1 else ""
        ids.append(f"{block_id}-{checksum}{repeat}")
    return ids
