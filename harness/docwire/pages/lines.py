"""Lines of text that remember where they came from."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from docwire.findings import FindingError, Location

MAX_BYTES = 10_000_000


class Line(NamedTuple):
    """One line, without its ending."""

    path: str
    number: int
    text: str

    @property
    def where(self) -> Location:
        """The line's place in its own file."""
        return Location(self.path, self.number)

    def holding(self, text: str) -> "Line":
        """Return a line from the same place with other text."""
        return Line(self.path, self.number, text)


def read_lines(root: Path, path: str) -> list[Line]:
    """Read a UTF-8 file. One that ends in a line ending has a last, empty line."""
    file = root / path
    try:
        if file.stat().st_size > MAX_BYTES:
            raise FindingError(Location(path, 1), "the file is over 10 MB", "split or exclude it")
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        where = Location(path, error.object.count(b"\n", 0, error.start) + 1)
        raise FindingError(where, "the file is not UTF-8", "save it as UTF-8") from None
    except OSError as error:
        raise FindingError(Location(path, 1), f"cannot be read: {error.strerror}") from None
    return [Line(path, number, line) for number, line in enumerate(text.split("\n"), 1)]


def dedented(lines: Sequence[Line]) -> list[Line]:
    """Remove the indentation that all lines share."""
    indents = [
        text[: len(text) - len(text.lstrip())]
        for _, _, text in lines
        if text and not text.isspace()
    ]
    # The first and the last in sorted order differ earliest, if any two do.
    first, last = min(indents, default=""), max(indents, default="")
    margin = next((n for n, character in enumerate(first) if character != last[n]), len(first))
    return [line.holding(line.text[margin:]) for line in lines] if margin else list(lines)
