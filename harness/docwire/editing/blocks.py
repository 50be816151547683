"""The edits that bring mirrors and shown output up to date."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path

from docwire.contracts.output_fixes import OutputFix
from docwire.editing.edits import Edit
from docwire.pages.lines import read_lines
from docwire.pages.model import StaleMirror

_NEEDS_ESCAPING = re.compile(r"\\|\"{3}|'{3}")


def mirror_edits(root: Path, mirrors: Iterable[StaleMirror]) -> Iterator[Edit]:
    """Copy each file into its mirror, and lengthen the fence if the file contains a fence."""
    for fence, wanted in mirrors:
        path, first, last = fence.lines[0].path, fence.lines[0].number, fence.lines[-1].number
        on_disk = read_lines(root, path)
        opening, closing = on_disk[first - 1].text, on_disk[last - 1].text
        prefix = closing.partition(fence.marker)[0]
        runs = re.findall(rf"(?m)^\s*({fence.marker}+)", "\n".join(wanted))
        marker = max(runs, key=len) + fence.marker[0] if runs else fence.marker
        body = tuple(prefix + text if text else prefix.rstrip() for text in wanted)
        if runs:
            opening, closing = (
                each.replace(fence.marker, marker, 1) for each in (opening, closing)
            )
            yield Edit(path, first, last + 1, (opening, *body, closing))
        else:
            yield Edit(path, first + 1, last, body)


def output_edits(root: Path, fixes: Iterable[Sequence[OutputFix]]) -> Iterator[Edit]:
    """Turn each block's fixes into edits, unless one of them cannot be made safely."""
    read = cache(partial(read_lines, root))
    for own in fixes:
        edits = [_output_edit(fix, read(fix.line.path)[fix.line.number - 1].text) for fix in own]
        if None not in edits:
            yield from filter(None, edits)


def _output_edit(fix: OutputFix, written: str) -> Edit | None:
    """Put a fix behind whatever indentation or `>` the block's container has in the file."""
    path, number, code = fix.line
    core = code.lstrip()
    is_docstring = path.endswith(".py") and written != code
    new = (text for text in fix.texts if text != code)
    if not written.endswith(core) or (is_docstring and any(map(_NEEDS_ESCAPING.search, new))):
        return None
    prefix, indent = written.removesuffix(core), code.removesuffix(core)
    texts = []
    for text in fix.texts:
        if text.startswith(indent):
            texts.append(prefix + text.removeprefix(indent))
        else:  # It is less indented than the line that it follows.
            shallower = len(indent) - (len(text) - len(text.lstrip()))
            texts.append(prefix[: max(len(prefix) - shallower, 0)] + text.lstrip())
    kept = (new if old else new.rstrip() for old, new in zip(fix.texts, texts, strict=True))
    return Edit(path, number, number + 1, tuple(kept))
