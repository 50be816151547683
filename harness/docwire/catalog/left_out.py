"""The section of the status page that says what `ignore` leaves out, and why."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence

from docwire.catalog import markup
from docwire.catalog.model import Catalog

HEADING = "What is left out"
_STRING = r""""(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'"""
_LIST = re.compile(rf"""\bignore["']?\s*=\s*(\[(?:{_STRING}|#.*+|[\s,])*+\])""")
_DISABLED = re.compile(rf"\s*#\s*(?:{_STRING})\s*(?:,|#|$)")
"""A name that has been commented out, which is no reason."""
_PART = re.compile(rf"({_STRING})|#(.*)")


def left_out(
    catalog: Catalog, ignore: Sequence[str], configuration: str, links: Mapping[str, str]
) -> Iterator[list[str]]:
    """Yield each reason with its names, and with the symbols that are measured all the same."""
    reasons = _reasons(ignore, configuration)
    groups: dict[str, list[str]] = {}
    for name in dict.fromkeys(ignore):
        groups.setdefault(reasons.get(name, ""), []).append(name)
    yield ["The project has chosen not to measure the following."]
    for reason, names in groups.items():
        yield [f"**{markup.text(reason) or 'No reason is given.'}**"]
        yield [f"{', '.join(map(markup.code, names))}."]
        measured = [
            links[path]
            for path, row in catalog.rows.items()
            if any(f"{row.symbol.module}.".startswith(f"{name}.") for name in names)
        ]
        if measured:
            yield [f"Of what is defined there, these are measured: {', '.join(measured)}."]


def _reasons(ignore: Sequence[str], configuration: str) -> dict[str, str]:
    """Return each name's comment: the one on its line, or else the one above its run of names."""
    for found in _LIST.finditer(configuration):
        try:
            is_ours = tomllib.loads(f"names = {found[1]}")["names"] == list(ignore)
        except tomllib.TOMLDecodeError:  # It only looked like a list, as within a string.
            continue
        if is_ours:  # Other tools have a key of this name too.
            return dict(zip(ignore, _comments(found[1]), strict=True))
    return {}


def _comments(source: str) -> Iterator[str]:
    """Yield the comment that applies to each string of a TOML list."""
    above, follows_names = "", False
    for line in source.split("\n"):
        parts = _PART.findall(line)
        comment = "".join(text for _, text in parts).strip("# \t\r")
        if _DISABLED.match(line):
            continue
        names = [string for string, _ in parts if string]
        yield from [comment or above] * len(names)
        if not names:
            above = f"{above} {comment}".strip() if parts and not follows_names else comment
        follows_names = bool(names)
