"""Watch a run through the interpreter's tracing hooks: the frames that it enters, and its lines.

Tracing adds no frame and replaces no function, so signatures, `stacklevel` and code that inspects
its caller all stay true. Python 3.12 and later have `sys.monitoring`, which several tools can use
at once. On 3.11 there is only `sys.settrace`, so the tracer that was there before, such as that of
coverage.py, is handed every frame that we have no use for.

Both `id()` and reading `frame.f_code` raise an audit event, which runs the guard's hook. So the
code that runs for every call does each as seldom as it can.
"""

import dis
import inspect
import sys
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import CodeType, FrameType
from typing import Any

from docwire.measure.observations import Lines
from docwire.measure.trial.origins import Origin, Origins

_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_START = bytes([dis.opmap["RESUME"], 0])
_LIBRARY, _STANDARD, _MACHINERY = Origin.LIBRARY, Origin.STANDARD, Origin.MACHINERY
_INSTALLED = Origin.INSTALLED

_gettrace, _settrace = sys.gettrace, sys.settrace
_thread_gettrace, _thread_settrace = threading.gettrace, threading.settrace

Functions = set[tuple[str, int]]
"""The file and the first line of some functions."""


class Listener:
    """Is told of the frames that a run enters and leaves."""

    wants_lines = True
    """Without this, a tracer may leave out the lines that are costly to note."""
    wants_installed = False
    """Whether to be told of frames whose origin is `INSTALLED`. It must not vary in one process."""

    def is_in_library(self) -> bool:
        """Whether this thread does the library's work, so that `INSTALLED` frames do not matter."""
        return False

    def entered(self, frame: FrameType, code: CodeType, origin: Origin, is_new: bool) -> bool:
        """A frame has started or resumed. Return whether to be told of its exit."""
        return False

    def suspended(self, frame: FrameType, value: Any) -> None:
        """A generator or coroutine has yielded."""

    def ended(self, frame: FrameType, result: Any, error: BaseException | None) -> None:
        """A frame has returned or raised."""


class Tracer:
    """What the two ways of tracing share."""

    def __init__(self, origins: Origins, listener: Listener, ran: Functions | None) -> None:
        self.is_lost = False
        """Whether some events were missed, so that the run says nothing."""
        self._origins = origins
        self._listener = listener
        self._ran = ran
        self._unwanted = None if listener.wants_installed else Origin.INSTALLED
        self._lines: defaultdict[str, dict[int, None]] = defaultdict(dict)

    def start(self) -> None:
        """Begin to trace this thread and the threads that start from now on."""
        raise NotImplementedError

    def stop(self) -> None:
        """Stop tracing."""
        raise NotImplementedError

    def pause(self) -> None:
        """Say that this thread runs nothing of interest until `resume` or `stop` is called."""

    def resume(self) -> None:
        """End a pause."""

    @property
    def lines(self) -> Lines:
        """The library's lines that have been executed, each file's in the order they came."""
        paths = ((self._origins.library_path(name), each) for name, each in [*self._lines.items()])
        return {path: tuple(lines) for path, lines in paths if path and lines}


def new_tracer(origins: Origins, listener: Listener, ran: Functions | None) -> Tracer:
    """Return the kind of tracer that this Python has. It adds the functions that run to `ran`."""
    if sys.version_info >= (3, 12):
        return _MonitoringTracer(origins, listener, ran)
    return _SettraceTracer(origins, listener, ran)


def hide_tracers() -> None:
    """Have `gettrace` and `settrace` act as if ours were not there. Call this before any import.

    A library may take another path under a debugger, and would then do so only on Python 3.11.
    """
    if sys.version_info < (3, 12):
        sys.gettrace, sys.settrace = _hiding(_gettrace, _settrace)
        threading.gettrace, threading.settrace = _hiding(_thread_gettrace, _thread_settrace)


def _hiding(get: Callable[[], Any], put: Callable[[Any], None]) -> tuple[Any, Any]:
    def gettrace() -> Any:
        owner = getattr(current := get(), "__self__", None)
        return owner.earlier if type(owner) is _SettraceTracer else current

    def settrace(function: Any) -> None:
        if function is not gettrace():  # Putting back what `gettrace` gave must not remove ours.
            put(function)

    return gettrace, settrace


def store_locals(frame: FrameType, values: dict[str, Any]) -> None:
    """Assign to the variables of a frame that has just been entered. Call this last."""
    frame.f_locals.update(values)
    # 3.11 copies them into the frame when the trace function returns, and 3.13 writes through.
    if sys.version_info[:2] == (3, 12):
        import ctypes

        ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), ctypes.c_int(0))


class _SettraceTracer(Tracer):
    _is_paused = False

    def start(self) -> None:
        self.earlier, self._earlier_for_threads = _gettrace(), _thread_gettrace()
        self._thread = threading.get_ident()
        self._line_tracers: dict[str, Callable[..., Any]] = {}
        self._trace = self._on_call
        _thread_settrace(self._trace)
        self.resume()

    def stop(self) -> None:
        self.pause()
        _thread_settrace(self._earlier_for_threads)

    def pause(self) -> None:
        self.is_lost |= not self._is_paused and _gettrace() is not self._trace
        self._is_paused = True
        _settrace(self.earlier)

    def resume(self) -> None:
        self._is_paused = False
        _settrace(self._trace)

    def _on_call(self, frame: FrameType, event: str, arg: Any) -> Any:
        origin = self._origins[frame.f_globals.get("__name__")]
        if origin is _MACHINERY or origin is _STANDARD or origin is self._unwanted:
            return self.earlier and self._hand_on(frame, event, arg)
        if origin is _INSTALLED and self._listener.is_in_library():
            return self.earlier and self._hand_on(frame, event, arg)
        code = frame.f_code
        if self._ran is not None and code.co_flags & inspect.CO_OPTIMIZED:
            self._ran.add((code.co_filename, code.co_firstlineno))
        # A frame starts at `RESUME 0`, and resumes anywhere else.
        is_new = not code.co_flags & _RESUMABLE or (
            code.co_code[frame.f_lasti : frame.f_lasti + 2] == _START
        )
        try:
            wants_exit = self._listener.entered(frame, code, origin, is_new)
        except BaseException:
            self.is_lost = True
            raise
        if wants_exit:
            frame.f_trace_lines = origin is _LIBRARY
            return self._exit_tracer(code)
        if origin is _LIBRARY and self._listener.wants_lines:
            return self._line_tracers.get(code.co_filename) or self._line_tracer(code.co_filename)
        frame.f_trace = None  # A generator keeps the one that it had when it last ran.
        return self.earlier and self._hand_on(frame, event, arg)

    def _hand_on(self, frame: FrameType, event: Any, arg: Any) -> Any:
        if self.earlier is None or threading.get_ident() != self._thread:
            return None
        local = self.earlier(frame, event, arg)
        _settrace(self._trace)  # A tracer written in C installs itself whenever it is called.
        return local

    def _line_tracer(self, filename: str) -> Callable[..., Any]:
        add = self._lines[filename].setdefault

        def trace(frame: FrameType, event: str, _arg: Any) -> Any:
            if event == "line":
                add(frame.f_lineno)
            return trace

        self._line_tracers[filename] = trace
        return trace

    def _exit_tracer(self, code: CodeType) -> Callable[..., Any]:
        lines = self._lines[code.co_filename]
        error: BaseException | None = None

        def trace(frame: FrameType, event: str, arg: Any) -> Any:
            nonlocal error
            if event == "line":
                lines[frame.f_lineno] = None
                error = None if sys.exception() is None else error
            elif event == "exception":
                error = arg[1].with_traceback(arg[2])  # Python attaches it only later.
            elif event == "return":
                # The event is the same for a return, a yield and an exception.
                step = dis.opname[code.co_code[frame.f_lasti]]
                raised, error = None if step == "RETURN_VALUE" else error, None
                if step == "YIELD_VALUE" and isinstance(raised, StopIteration | None):
                    self._listener.suspended(frame, arg)
                else:
                    self._listener.ended(frame, arg, raised)
            return trace

        return trace


if sys.version_info >= (3, 12):
    _monitoring, _events = sys.monitoring, sys.monitoring.events
    _EXITS = _events.PY_RETURN | _events.PY_YIELD

    class _MonitoringTracer(Tracer):
        """Hears of every frame that starts, and asks for lines and exits only where needed."""

        def __init__(self, origins: Origins, listener: Listener, ran: Functions | None) -> None:
            super().__init__(origins, listener, ran)
            self._asked: list[tuple[CodeType, int]] = []

        def start(self) -> None:
            self._followed: set[FrameType] = set()
            # The ids 0, 1, 2 and 5 are meant for debuggers, coverage, profilers and optimisers.
            free = (each for each in (4, 3) if _monitoring.get_tool(each) is None)
            self._tool = next(free, -1)
            if self._tool < 0:
                self.is_lost = True
                return
            everywhere: dict[int, Callable[..., Any]] = {
                _events.PY_START: self._on_start,
                _events.PY_RESUME: partial(self._on_start, is_new=False),
                _events.PY_THROW: self._on_throw,
                _events.PY_UNWIND: self._on_unwind,
            }
            on_request: dict[int, Callable[..., Any]] = {
                _events.PY_RETURN: self._on_return,
                _events.PY_YIELD: self._on_yield,
                _events.LINE: self._on_line,
            }
            _monitoring.use_tool_id(self._tool, "docwire")
            for event, callback in (everywhere | on_request).items():
                _monitoring.register_callback(self._tool, event, callback)
            # Code that is of no interest turns its events off, until the origins say otherwise.
            if self._origins.on_change is None:
                self._origins.on_change = _monitoring.restart_events
                _monitoring.restart_events()
            for code, events in self._asked:  # A thread may still be in one of these.
                _monitoring.set_local_events(self._tool, code, events)
            _monitoring.set_events(self._tool, sum(everywhere))

        def stop(self) -> None:
            if self._tool >= 0:
                _monitoring.set_events(self._tool, 0)
                for code, _ in self._asked:
                    _monitoring.set_local_events(self._tool, code, 0)
                _monitoring.free_tool_id(self._tool)

        def _on_start(
            self, code: CodeType, _offset: int, is_new: bool = True, depth: int = 1
        ) -> Any:
            frame = sys._getframe(depth)
            origin = self._origins[frame.f_globals.get("__name__")]
            if origin is _MACHINERY or origin is _STANDARD or origin is self._unwanted:
                return _monitoring.DISABLE
            if self._ran is not None and code.co_flags & inspect.CO_OPTIMIZED:
                self._ran.add((code.co_filename, code.co_firstlineno))
            wanted = _events.LINE if origin is _LIBRARY and self._listener.wants_lines else 0
            try:
                if self._listener.entered(frame, code, origin, is_new):
                    self._followed.add(frame)
                    wanted |= _EXITS
            except BaseException:
                self.is_lost = True
                raise
            if wanted and wanted & ~(events := _monitoring.get_local_events(self._tool, code)):
                self._asked.append((code, events | wanted))
                with suppress(ValueError):  # Another thread may have just stopped the tracer.
                    _monitoring.set_local_events(self._tool, code, events | wanted)
            return None

        def _leave(self, frame: FrameType, tell: Callable[..., None], *details: Any) -> None:
            if frame in self._followed:
                self._followed.remove(frame)
                try:
                    tell(frame, *details)
                except BaseException:
                    self.is_lost = True
                    raise

        def _on_throw(self, code: CodeType, offset: int, _error: BaseException) -> None:
            self._on_start(code, offset, is_new=False, depth=2)

        def _on_return(self, _code: CodeType, _offset: int, result: Any) -> None:
            self._leave(sys._getframe(1), self._listener.ended, result, None)

        def _on_yield(self, _code: CodeType, _offset: int, value: Any) -> None:
            self._leave(sys._getframe(1), self._listener.suspended, value)

        def _on_unwind(self, _code: CodeType, _offset: int, error: BaseException) -> None:
            self._leave(sys._getframe(1), self._listener.ended, None, error)

        def _on_line(self, code: CodeType, line: int) -> Any:
            self._lines[code.co_filename][line] = None
            return _monitoring.DISABLE
