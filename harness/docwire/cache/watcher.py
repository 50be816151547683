"""Watch a process for the files, folders, variables and functions that its examples depend on.

Python's audit events show most of these inputs. `os.stat` and `os.environ` raise no such event, so
the watcher wraps them. It cannot see what C code reads by itself.
"""

import functools
import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import takewhile
from types import CodeType, FrameType
from typing import Any
from urllib.parse import unquote, urlsplit

from docwire.cache.fingerprints import UNKNOWN, changed_at, fingerprint
from docwire.cache.model import EVERY_VARIABLE, Inputs, Key, Kind, ObservedInputs
from docwire.project.modules import MACHINERY, is_installed, is_standard

PROCESS_EVENTS = ("subprocess.Popen", "os.fork", "os.forkpty", "os.posix_spawn", "os.system")
_EXISTENCE_CHECKS = {"exists", "lexists", "isfile", "isdir", "islink", "is_file", "is_dir"}
_EXISTENCE_CHECKS |= {"is_symlink", "realpath", "_joinrealpath", "resolve"}
_IMPORT_SYSTEM = "importlib._bootstrap_external"
_LAST_RUN = "_pytest/cacheprovider.py"
"""It reads what pytest noted about its last run, which a measurement makes no use of."""
_VIRTUAL = ("/dev/", "/proc/", "/sys/")


class InputWatcher:
    """Collects a process's inputs, from the call of `start` until the process ends."""

    def __init__(self) -> None:
        self.counts_machinery = False
        """Whether reads by pytest and docwire count. They read the pages, which are not inputs."""
        self.ran: set[tuple[str, int]] = set()
        """The file and first line of each function that has run. Whoever traces fills this."""
        self.volatile_events = 0
        """How often the run started a subprocess, or used a server that it had not started."""
        self.has_volatile_import = False
        self._seen: dict[Key, str] = {}
        self._own: set[str] = set()
        self._known_files: set[str] = set()
        self._swept_modules: set[str] = set()
        self._sockets: weakref.WeakSet[Any] = weakref.WeakSet()
        self._thread = threading.local()
        self._copy, self._copied_at = "\0", 0

    def start(self) -> None:
        """Install the audit hook and the wrappers. They cannot be removed again."""
        handlers: dict[str, Callable[..., None]] = {
            "open": self._opening,
            "exec": self._executing,
            "os.mkdir": self._making_folder,
            "socket.bind": lambda _frame, own, _address: self._sockets.add(own),
            "socket.connect": self._connecting,
            **dict.fromkeys(("tempfile.mkstemp", "tempfile.mkdtemp"), self._making_temporary),
            **dict.fromkeys(("os.listdir", "os.scandir"), self._listing),
            **dict.fromkeys(("os.remove", "os.rmdir", "os.chdir"), self._needing),
            **dict.fromkeys(("os.rename", "ctypes.dlopen"), self._reading),
            "sqlite3.connect": lambda frame, name: self._reading(
                frame, database_file(name) or None
            ),
            **dict.fromkeys(PROCESS_EVENTS, self._leaving),
        }

        def audit(event: str, args: tuple[Any, ...]) -> None:
            if event in handlers:
                self._handle(handlers[event], sys._getframe().f_back, *args)

        sys.addaudithook(audit)
        for name in ("stat", "lstat", "access", "readlink"):
            self._wrap(name)
        self._watch_environment()

    def ignore(self, folder: str) -> None:
        """Leave out a folder that the run itself has made, with all that is in it."""
        self._own.update((folder, os.path.realpath(folder)))

    def see_through_copy(self, folder: str, copied_at: int) -> None:
        """Take each path inside `folder` for the real one, as it was at a time in nanoseconds."""
        self._copy, self._copied_at = folder, copied_at

    def take(self, *, with_functions: bool) -> ObservedInputs:
        """Return the inputs that were seen since the last call, and start a new collection."""
        self._handle(self._sweep_imports, None)
        ran = ((file.removeprefix(self._copy), line) for file, line in list(self.ran))
        functions = {function for function in ran if not is_installed(function[0])}
        seen, is_volatile = self._seen, bool(self.volatile_events)
        self._seen, self.volatile_events = {}, 0
        self.ran.clear()
        inputs = Inputs(set(seen), functions if with_functions else None, is_volatile)
        return ObservedInputs(
            inputs, {x: each for x, each in seen.items() if x.kind is not Kind.VARIABLE}
        )

    def _handle(self, handler: Callable[..., None], frame: FrameType | None, *args: Any) -> None:
        """Call a handler, and ignore the events that it raises itself by taking a fingerprint."""
        if not getattr(self._thread, "is_busy", False):
            self._thread.is_busy = True
            try:
                handler(frame, *args)
            finally:
                self._thread.is_busy = False

    def _wrap(self, name: str) -> None:
        original = getattr(os, name)

        @functools.wraps(original)
        def watched(path: Any, *args: Any, **kwargs: Any) -> Any:
            if kwargs.get("dir_fd") is None:
                self._handle(self._examining, sys._getframe(1), path)
            return original(path, *args, **kwargs)

        setattr(os, name, staticmethod(watched))  # Like a builtin, it must not bind as a method.
        for supported in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            supported.update([getattr(os, name)] if original in supported else [])

    def _watch_environment(self) -> None:
        note, base = functools.partial(self._handle, self._reading_variable), type(os.environ)

        def get(environment: Any, name: str) -> str:
            note(sys._getframe(1), name)
            return base.__getitem__(environment, name)

        def iterate(environment: Any) -> Iterator[str]:
            note(sys._getframe(1), EVERY_VARIABLE)
            return base.__iter__(environment)

        def copy(environment: Any) -> dict[str, str]:
            note(sys._getframe(1), EVERY_VARIABLE)
            return {x: base.__getitem__(environment, x) for x in base.__iter__(environment)}

        methods = {"__getitem__": get, "__iter__": iterate, "copy": copy}
        os.environ.__class__ = type(base.__name__, (base,), methods)

    def _reading_variable(self, frame: FrameType, name: str) -> None:
        key = Key(Kind.VARIABLE, str(name))
        if key not in self._seen and _caller(frame)[0] not in MACHINERY:
            self._seen[key] = ""

    def _opening(self, frame: FrameType, name: Any, _mode: Any, flags: int) -> None:
        # A folder is opened to make a nameless temporary file in it, or to be listed.
        if not (path := _absolute(name)) or _is_import(frame, path) or os.path.isdir(path):
            return
        if flags & os.O_EXCL:
            self._note(frame, Kind.EXISTENCE, path)
        if flags & (os.O_TRUNC | os.O_EXCL | os.O_WRONLY):
            self._note(frame, Kind.EXISTENCE, os.path.dirname(path))
            self._own.update([path] if flags & (os.O_TRUNC | os.O_EXCL) else [])
        else:
            self._note(frame, Kind.CONTENT, path)

    def _executing(self, frame: FrameType | None, code: CodeType) -> None:
        is_contract = frame is not None and _package(frame) == "docwire"
        if isinstance(code, CodeType) and not is_contract and os.path.isfile(code.co_filename):
            self._note_module(code.co_filename, Kind.SOURCE)

    def _making_folder(self, frame: FrameType, name: Any, *_: Any) -> None:
        self._note(frame, Kind.EXISTENCE, path := _absolute(name))
        if path and not os.path.lexists(path):
            self._own.add(path)

    def _making_temporary(self, _frame: FrameType, name: Any) -> None:
        self.ignore(_absolute(name))

    def _listing(self, frame: FrameType | None, name: Any) -> None:
        if frame is None or frame.f_globals.get("__name__") != _IMPORT_SYSTEM:
            self._note(frame, Kind.LISTING, _absolute("." if name is None else name))

    def _needing(self, frame: FrameType, name: Any, *_: Any) -> None:
        self._note(frame, Kind.EXISTENCE, _absolute(name))

    def _reading(self, frame: FrameType, name: Any, *_: Any) -> None:
        self._note(frame, Kind.CONTENT, _absolute(name))

    def _examining(self, frame: FrameType, name: Any) -> None:
        callers = {each.f_code.co_name for each in (frame, frame.f_back) if each}
        is_only_existence = not callers.isdisjoint(_EXISTENCE_CHECKS)
        self._note(frame, Kind.EXISTENCE if is_only_existence else Kind.CONTENT, _absolute(name))

    def _connecting(self, frame: FrameType, _socket: Any, address: Any) -> None:
        def port(of: Any) -> Any:
            return of[1] if isinstance(of, tuple) else of

        for own in list(self._sockets):
            with suppress(OSError):
                if port(own.getsockname()) == port(address):
                    return
        self._leaving(frame)

    def _leaving(self, frame: FrameType | None, *_: Any) -> None:
        """Count a subprocess or a connection, unless importing an installed package caused it."""
        if any(_package(each) == "platform" for each in _stack(frame)):
            return  # It asks `uname` about the machine, as many clients do for their user agent.
        package, file = _caller(frame)
        is_importing = any(_is_module_body(each) for each in _stack(frame))
        if not (is_importing and (package in MACHINERY or is_installed(file))):
            self.volatile_events += 1
            self.has_volatile_import |= is_importing

    def _note(self, frame: FrameType | None, kind: Kind, path: str) -> None:
        key = self._key(kind, path)
        is_no_input = not path or path.startswith(_VIRTUAL) or "__pycache__" in path
        if is_no_input or key in self._seen or self._is_own(path):
            return
        package, file = _caller(frame)
        if package not in MACHINERY or (self.counts_machinery and not file.endswith(_LAST_RUN)):
            self._seen[key] = self._fingerprint(key, path)

    def _note_module(self, file: str, kind: Kind) -> None:
        self._known_files.add(file)
        if not is_standard(file) and not self._is_own(file):
            is_plain = is_installed(file) or not os.path.isabs(file)
            key = self._key(Kind.CONTENT if is_plain else kind, path := os.path.abspath(file))
            self._seen.setdefault(key, self._fingerprint(key, path))

    def _sweep_imports(self, _frame: None) -> None:
        """Add extension modules, modules loaded before `start`, and the folders searched."""
        for module in self._new_modules():
            names = vars(module) if type(module) is type(sys) else {}
            file = names.get("__file__") if names.get("__name__") != "__main__" else None
            if isinstance(file, str) and file not in self._known_files:
                self._note_module(file, Kind.CONTENT)
        for folder in {*sys.path, *sys.path_importer_cache} - self._known_files:
            self._known_files.add(folder)
            key = self._key(Kind.IMPORTABLE, path := os.path.abspath(folder))
            if not is_standard(path) and not self._is_own(path):
                self._seen.setdefault(key, fingerprint(key))

    def _key(self, kind: Kind, path: str) -> Key:
        return Key(kind, path.removeprefix(self._copy) or os.sep)

    def _fingerprint(self, key: Key, path: str) -> str:
        if key.name != path and key.kind in (Kind.CONTENT, Kind.SOURCE):
            with suppress(OSError):
                is_newer = changed_at(key.name, os.stat(key.name)) > self._copied_at
                if is_newer and os.path.isfile(key.name):
                    return UNKNOWN
        return fingerprint(key)

    def _new_modules(self) -> list[object]:
        """Return the modules that may be new. In a fork, touching the others would copy them."""
        modules, swept = sys.modules, self._swept_modules
        try:
            names = list(takewhile(lambda name: name not in swept, reversed(modules)))
        except RuntimeError:  # Another thread is importing.
            names = []
        if len(swept) + len(names) != len(modules):
            swept.clear()
            names = list(modules)
        swept.update(names)
        return [modules.get(name) for name in names]

    def _is_own(self, path: str) -> bool:
        while path not in self._own:
            if (parent := os.path.dirname(path)) == path:
                return False
            path = parent
        return True


def database_file(name: Any) -> str:
    """Return the file that `sqlite3.connect` opens, or nothing for a database in memory."""
    text = os.fsdecode(name)
    if text.startswith("file:"):
        uri = urlsplit(text)
        text = "" if "mode=memory" in uri.query else unquote(uri.path)
    return "" if text == ":memory:" else text


def _absolute(name: Any) -> str:
    """Return an absolute path, or an empty string for a file descriptor."""
    with suppress(TypeError, OSError):
        return os.path.abspath(os.fsdecode(name))
    return ""


def _stack(frame: FrameType | None) -> Iterable[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _caller(frame: FrameType | None) -> tuple[str, str]:
    """Return the package and the file of the nearest frame outside the standard library."""
    for each in _stack(frame):
        file = each.f_code.co_filename
        if not (file.startswith("<frozen") or is_standard(file) or file == __file__):
            return _package(each), file
    return "", ""


def _is_import(frame: FrameType | None, path: str) -> bool:
    is_loader = frame is not None and frame.f_globals.get("__name__") == _IMPORT_SYSTEM
    return is_loader and path.endswith(".py")


def _is_module_body(frame: FrameType) -> bool:
    return frame.f_code.co_name == "<module>" and frame.f_globals.get("__spec__") is not None
