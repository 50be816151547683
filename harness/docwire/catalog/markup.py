"""Small pieces of Markdown that read the same in MkDocs and on GitHub."""

import re
from collections.abc import Iterable, Sequence

from docwire.catalog.model import Status

# Shapes as well as colours, since GitHub drops the style; and no emoji, which need a font.
_BADGES = {
    Status.WIRED: ("●", "#2e8540"),
    Status.NESTED_WIRED: ("●", "#2e8540"),
    Status.PARTIAL: ("◐", "#a86500"),
    Status.NESTED_PARTIAL: ("◐", "#a86500"),
    Status.SCAFFOLD: ("○", "#c62f2f"),
    Status.UNVERIFIED: ("?", "#6b7280"),
}
_CODE_SPAN = re.compile(r"(?<!`)(`++)([^`]++)\1(?!`)")
# Some reader takes each of these for the end of a line, or cannot store it.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
# Entities, because the renderers disagree on which characters a backslash escapes.
_ACTIVE = re.compile(
    r"[&<>\\`*\[\]{}|~^$]|(?<!\w)_|_(?!\w)|__|==|\+\+|:(?=[\w+-]+:)|^[#!?=+:/-]|(?<=^\d)[.)]|#$"
)


def text(value: str) -> str:
    """Return prose in which nothing is markup but its code spans."""
    parts = _CODE_SPAN.split(_escaped_controls(" ".join(value.split())))
    pieces = (
        _plain(part) if n % 3 == 0 else code(part) for n, part in enumerate(parts) if n % 3 != 1
    )
    return "".join(pieces)


def code(value: str) -> str:
    """Return a code span that is safe in a table's cell."""
    value = _escaped_controls(value)
    if re.search(r"[|`\n]|\\$|8<-", value):
        return _html_code(value)
    return f"`{value}`" if value else ""


def _html_code(value: str) -> str:
    """Return code as an HTML element, in which nothing is markup."""
    return f"<code>{_plain(_escaped_controls(' '.join(value.split())))}</code>"


def badge(status: Status) -> str:
    """Return a status with its coloured dot."""
    shape, colour = _BADGES[status]
    style = f"background:{colour};color:#fff;border-radius:1em;padding:0 .6em;white-space:nowrap"
    return f'<span style="{style}">{shape} {status.capitalize()}</span>'


def value_name(member: str, value: str) -> str:
    """Return the first cell of the row for one value of a member."""
    return code(f"{member}={value}")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    """Return a table's lines, leaving out any column whose cells are all empty."""
    columns = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    head, *body = zip(*columns, strict=True)
    return [f"| {' | '.join(cells)} |" for cells in (head, ["---"] * len(head), *body)]


def _escaped_controls(value: str) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], value)


def _plain(value: str) -> str:
    return _ACTIVE.sub(lambda found: "".join(f"&#{ord(each)};" for each in found[0]), value)
