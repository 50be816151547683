"""Put a folder back as it was, after a trial has written to it."""

import os
import select
import shutil
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from docwire.contracts.scratch import remove_tree

if sys.platform == "linux":
    from inotify_simple import INotify, flags

    _WRITES = flags.MODIFY | flags.CLOSE_WRITE | flags.ATTRIB | flags.EXCL_UNLINK
    _EVENTS = _WRITES | flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO


class _Stamp(NamedTuple):
    """What changes when a file does."""

    mode: int
    inode: int = 0
    size: int = 0
    modified: int = 0
    target: str = ""


class Checkpoint:
    """The state of a folder, and where to get each of its files again."""

    def __init__(self, folder: str, store: str, original: Callable[[str], str]) -> None:
        """`original` returns the file of which a file is a copy. Later ones are kept in `store`."""
        self._folder = folder
        self._original = original
        self._stored_names = (f"{store}-{number}" for number in count())
        self._stored: dict[str, str] = {}
        self._notifier: INotify | None = None
        if sys.platform == "linux":
            with suppress(OSError):  # Without notifications, the folder is searched every time.
                self._notifier = INotify()
        self._stamps = self._watch(dict(_stamps(folder)))

    def keep(self, *, only_additions: bool = False) -> None:
        """Make the folder's present state the one to return to."""
        if not self._may_have_changed():
            return
        now = dict(_stamps(self._folder))
        kept = {x: now[x] for x in now.keys() - self._stamps.keys()} if only_additions else now
        for path, stamp in kept.items():
            if stamp != self._stamps.get(path) and stat.S_ISREG(stamp.mode):
                self._stored[path] = shutil.copy2(path, next(self._stored_names))
        self._stamps = self._stamps | kept if only_additions else kept
        self._undo(now)

    def restore(self, on_written: Callable[[str], object] = lambda _: None) -> None:
        """Undo every change, after calling `on_written` with each path that has changed."""
        if self._may_have_changed():
            now = dict(_stamps(self._folder))
            for path in sorted(now.keys() | self._stamps.keys()):
                if now.get(path) != self._stamps.get(path):
                    on_written(path)
            self._undo(now)

    def is_untouched(self) -> bool:
        """Whether the folder is as it was kept. A fork may ask this too."""
        is_quiet = self._notifier is not None and not select.select([self._notifier], [], [], 0)[0]
        return is_quiet or dict(_stamps(self._folder)) == self._stamps

    def close(self) -> None:
        """Stop listening for changes."""
        if self._notifier:
            self._notifier.close()
        self._notifier = None

    def _undo(self, now: dict[str, _Stamp]) -> None:
        for path, stamp in now.items():
            wanted = self._stamps.get(path)
            if stamp != wanted and not (wanted and _can_rewrite(stamp, wanted)):
                _remove(path)
        for path, wanted in sorted(self._stamps.items()):
            if now.get(path) != wanted:
                with suppress(FileNotFoundError):  # The user may have deleted it meanwhile.
                    self._put_back(path, wanted)
                    self._stamps[path] = _stamp(path)
        self._watch(self._stamps)

    def _put_back(self, path: str, wanted: _Stamp) -> None:
        if stat.S_ISDIR(wanted.mode):
            os.makedirs(path, exist_ok=True)
            os.chmod(path, stat.S_IMODE(wanted.mode))
        elif stat.S_ISLNK(wanted.mode):
            os.symlink(wanted.target, path)
        elif stat.S_ISREG(wanted.mode):
            shutil.copy2(self._stored.get(path) or self._original(path), path)

    def _watch(self, stamps: dict[str, _Stamp]) -> dict[str, _Stamp]:
        try:
            for path, stamp in stamps.items():
                if self._notifier and stat.S_ISDIR(stamp.mode):
                    self._notifier.add_watch(path, _EVENTS)
        except OSError:
            self.close()
        self._may_have_changed()  # This discards the events of our own changes.
        return stamps

    def _may_have_changed(self) -> bool:
        return self._notifier is None or bool(self._notifier.read(timeout=0))


def _stamps(path: str) -> Iterator[tuple[str, _Stamp]]:
    with suppress(FileNotFoundError):
        yield path, (stamp := _stamp(path))
        if stat.S_ISDIR(stamp.mode):
            if stamp.mode & stat.S_IRWXU != stat.S_IRWXU:
                os.chmod(path, stat.S_IRWXU)
            for name in os.listdir(path):
                yield from _stamps(os.path.join(path, name))


def _stamp(path: str) -> _Stamp:
    status = os.lstat(path)
    if stat.S_ISREG(status.st_mode):
        return _Stamp(status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns)
    return _Stamp(status.st_mode, target=os.readlink(path) if stat.S_ISLNK(status.st_mode) else "")


def _can_rewrite(now: _Stamp, wanted: _Stamp) -> bool:
    """Whether to repair a path in place, since the worker may hold it open."""
    if stat.S_ISDIR(now.mode):
        return stat.S_ISDIR(wanted.mode)
    is_same_file = stat.S_ISREG(now.mode) and (now.mode, now.inode) == (wanted.mode, wanted.inode)
    return is_same_file and bool(now.mode & stat.S_IWUSR)


def _remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        remove_tree(path)
    else:
        with suppress(FileNotFoundError, NotADirectoryError):
            os.unlink(path)
