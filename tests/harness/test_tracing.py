"""Whichever way this Python traces, a tracer hears the same, however often it is started."""

import colorsys
import importlib
import sys
import threading
from contextlib import suppress
from queue import SimpleQueue

import pytest

from docwire.measure.trial.origins import Origins
from docwire.measure.trial.tracing import Listener, new_tracer

LIBRARY = """\
def sign(number):
    if number < 0:
        return -1
    return 1

def serve(jobs, done):
    while jobs.get():
        done.put(1)
    done.put(0)

def pair():
    yield 1
    raise ValueError("no second")
"""


class Events(Listener):
    def __init__(self):
        self.heard = []

    def entered(self, frame, code, origin, is_new):
        self.heard.append((code.co_name, "start" if is_new else "resume"))
        return True

    def suspended(self, frame, value):
        self.heard.append((frame.f_code.co_name, "yield"))

    def ended(self, frame, result, error):
        self.heard.append((frame.f_code.co_name, type(error).__name__ if error else result))


@pytest.fixture
def library(tmp_path, monkeypatch):
    (tmp_path / "traced.py").write_text(LIBRARY)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("traced")
    del sys.modules["traced"]


@pytest.fixture
def origins(tmp_path):
    return Origins({"traced": tmp_path / "traced.py"})


def test_each_tracer_gets_the_lines_and_exits_of_its_own_run(library, origins):
    for number, lines in [(-5, (2, 3)), (5, (2, 4)), (-5, (2, 3))]:
        tracer = new_tracer(origins, events := Events(), None)
        tracer.start()
        sign = library.sign(number)
        tracer.stop()

        assert tracer.lines == {"traced.py": lines}
        assert events.heard == [("sign", "start"), ("sign", sign)]


def test_a_generator_is_heard_to_yield_resume_and_raise(library, origins):
    tracer = new_tracer(origins, events := Events(), None)
    tracer.start()
    with suppress(ValueError):
        list(library.pair())
    tracer.stop()

    assert [what for _, what in events.heard] == ["start", "yield", "resume", "ValueError"]


def test_a_standard_module_is_heard_from_the_moment_that_it_is_followed(origins):
    tracer = new_tracer(origins, events := Events(), None)
    tracer.start()
    colorsys.rgb_to_yiq(1, 1, 1)
    origins.follow("colorsys")
    black = colorsys.rgb_to_yiq(0, 0, 0)
    tracer.stop()

    assert events.heard == [("rgb_to_yiq", "start"), ("rgb_to_yiq", black)]


def test_a_thread_is_still_traced_when_the_tracer_starts_again(library, origins):
    jobs, done = SimpleQueue(), SimpleQueue()
    tracer = new_tracer(origins, Listener(), None)
    for job in (1, 0):
        tracer.start()
        if job:
            threading.Thread(target=library.serve, args=[jobs, done], daemon=True).start()
        jobs.put(job)
        done.get(timeout=10)
        tracer.stop()

    assert tracer.lines == {"traced.py": (7, 8, 9)}
