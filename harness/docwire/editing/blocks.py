"""The edits that make mirrors and `#>` comments true."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, partial
from pathlib import Path

from docwire.editing.edits import Edit
from docwire.pages.lines import read_lines
from docwire.pages.model import StaleMirror
from docwire.running.output import MARK, OutputFix


def mirror_edits(root: Path, mirrors: Iterable[StaleMirror]) -> Iterator[Edit]:
    """Recopy mirrors, in a longer fence where the file itself holds one."""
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


def output_edits(root: Path, fixes: Iterable[OutputFix]) -> Iterator[Edit]:
    """Rewrite `#>` comments, behind whatever indentation their container has."""
    read = cache(partial(read_lines, root))
    for fix in fixes:
        path, number, code = fix.line.path, fix.line.number, fix.line.text
        written, core = read(path)[number - 1].text, code.lstrip()
        is_docstring = path.endswith(".py") and written != code
        needs_escapes = any(re.search(r"\\|\"{3}|'{3}", text) for text in fix.texts if MARK in text)
        if not written.endswith(core) or (is_docstring and needs_escapes):
            continue  # It stays a failure, to be fixed by hand.
        prefix, indent = written.removesuffix(core), code.removesuffix(core)
        texts = tuple(prefix + text.removeprefix(indent) for text in fix.texts)
        if len(texts) > 1 and not fix.texts[-1].startswith(indent):
            # New comments go at the statement's own level, not that of its last line.
            texts = (texts[0], *(prefix.removesuffix(indent) + text for text in fix.texts[1:]))
        yield Edit(path, number, number + 1, texts)
