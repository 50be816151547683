"""Change whole lines of files, keeping every other byte."""

import codecs
import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from docwire.findings import FindingError, Location, diff

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_ENDING = re.compile(r"\r\n|\r|\n")


class Edit(NamedTuple):
    """Replace the lines from `start` up to `stop`, counted from 1, or to the file's end."""

    path: str
    start: int
    stop: int | None
    lines: tuple[str, ...]


def apply_edits(root: Path, edits: Iterable[Edit]) -> dict[str, str]:
    """Write the edits and return a diff for each file. A file is never seen half written."""
    by_path: dict[str, set[Edit]] = {}
    for edit in edits:
        by_path.setdefault(edit.path, set()).add(edit)
    staged: dict[Path, Path] = {}
    diffs = {}
    try:
        for path, own in sorted(by_path.items()):
            file = (root / path).resolve()
            old = file.read_bytes() if file.exists() else b""
            bom = codecs.BOM_UTF8 if old.startswith(codecs.BOM_UTF8) else b""
            before = old.decode("utf-8-sig")
            if (after := _edited(before, own)) != before:
                file.parent.mkdir(parents=True, exist_ok=True)
                draft = staged[file] = file.with_name(f".{file.name}.{os.getpid()}.docwire")
                draft.write_bytes(bom + after.encode())
                if file.exists():
                    shutil.copymode(file, draft)
                diffs[path] = diff(before.splitlines(), after.splitlines(), path, path)
        # Only now that every draft is on disk does any file change.
        for file, draft in staged.items():
            draft.replace(file)
    except (OSError, UnicodeError) as error:
        raise FindingError(Location(path, 1), f"cannot be rewritten: {error}") from None
    finally:
        for draft in staged.values():
            draft.unlink(missing_ok=True)
    return diffs


def _edited(text: str, edits: set[Edit]) -> str:
    lines = _LINE.findall(text)
    lacks_last_ending = bool(lines) and not text.endswith(("\r", "\n"))
    usual = found[0] if (found := _ENDING.search(text)) else "\n"
    if lacks_last_ending:
        lines[-1] += usual
    floor = len(lines) + 1
    for edit in sorted(edits, key=lambda edit: edit.start, reverse=True):
        stop = floor if edit.stop is None else edit.stop
        if stop > floor:
            raise FindingError(Location(edit.path, edit.start), "two updates disagree on this line")
        near = _ENDING.search("".join(lines[edit.start - 1 : edit.start]))
        lines[edit.start - 1 : stop - 1] = [
            line + (near[0] if near else usual) for line in edit.lines
        ]
        floor = edit.start
    edited = "".join(lines)
    return re.sub(r"(\r\n|\r|\n)\Z", "", edited) if lacks_last_ending else edited
