"""Change whole lines of files, keeping every other byte."""

import codecs
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from docwire.editing.snapshot import Snapshot
from docwire.findings import FindingError, Location, diff

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_ENDING = re.compile(r"\r\n|\r|\n")
_DRAFT = re.compile(r"\.\d+-\d+\.docwire")


class Edit(NamedTuple):
    """Replace the lines from `start` up to `stop`, counted from 1, or to the file's end."""

    path: str
    start: int
    stop: int | None
    lines: tuple[str, ...]


def apply_edits(
    root: Path, edits: Iterable[Edit], snapshot: Snapshot | None = None
) -> dict[str, str]:
    """Write the edits and return a diff for each file. A file is never seen half written.

    If a file no longer matches `snapshot`, write nothing and raise `FileChangedError`.
    """
    by_file: dict[Path, set[Edit]] = {}
    for edit in edits:  # Through a link, two paths may be one file.
        by_file.setdefault((root / edit.path).resolve(), set()).add(edit)
    paths = {edit.path for own in by_file.values() for edit in own}
    drafts: dict[Path, Path] = {}
    diffs = {}
    path = "."
    with _locked(root):
        try:
            if snapshot:
                snapshot.require_unchanged(paths)
            for file, own in sorted(by_file.items()):
                path = min(edit.path for edit in own)
                old = file.read_bytes() if file.exists() else b""
                bom = codecs.BOM_UTF8 if old.startswith(codecs.BOM_UTF8) else b""
                before = old.decode("utf-8-sig")
                if (after := _edited(before, {x._replace(path=path) for x in own})) != before:
                    drafts[file] = file.with_name(f".{os.getpid()}-{len(drafts)}.docwire")
                    _write_draft(drafts[file], bom + after.encode(), file)
                    diffs[path] = diff(before.splitlines(), after.splitlines(), path, path)
            # No file changes until every draft is on disk, which may have taken a while.
            if snapshot:
                snapshot.require_unchanged(paths)
            for file, draft in drafts.items():
                draft.replace(file)
        except (OSError, UnicodeError) as error:
            raise FindingError(Location(path, 1), f"cannot be rewritten: {error}") from None
        finally:
            for draft in drafts.values():
                with suppress(OSError):
                    draft.unlink()
    return diffs


def remove_drafts(root: Path, paths: Iterable[str]) -> None:
    """Remove the drafts that a killed run has left beside any of these files."""
    with _locked(root):
        for folder in {(root / path).resolve().parent for path in paths}:
            with suppress(OSError):
                for name in filter(_DRAFT.fullmatch, os.listdir(folder)):
                    (folder / name).unlink()


def _write_draft(draft: Path, content: bytes, original: Path) -> None:
    draft.parent.mkdir(parents=True, exist_ok=True)
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())  # Otherwise a power cut after the rename can leave an empty page.
    if original.exists():
        shutil.copymode(original, draft)


@contextmanager
def _locked(root: Path) -> Iterator[None]:
    """Let one docwire at a time write to a project, by locking its folder."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(root, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network file systems cannot lock a folder.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _edited(text: str, edits: set[Edit]) -> str:
    lines = _LINE.findall(text)
    lacks_last_ending = bool(lines) and not text.endswith(("\r", "\n"))
    usual = found[0] if (found := _ENDING.search(text)) else "\n"
    if lacks_last_ending:
        lines[-1] += usual
    floor, previous = len(lines) + 1, None
    for edit in sorted(edits, key=lambda edit: edit.start, reverse=True):
        stop = floor if edit.stop is None else edit.stop
        if stop > floor or edit.start == previous:
            raise FindingError(Location(edit.path, edit.start), "two updates disagree on this line")
        near = _ENDING.search("".join(lines[edit.start - 1 : edit.start]))
        lines[edit.start - 1 : stop - 1] = [
            line + (near[0] if near else usual) for line in edit.lines
        ]
        floor = previous = edit.start
    edited = "".join(lines)
    return re.sub(r"(\r\n|\r|\n)\Z", "", edited) if lacks_last_ending else edited
