"""What an injection shows after its own call, and that trials which share a fork stay apart."""

import pytest

CATALOG = '[tool.docwire.catalog]\ndata = "status.json"\npackages = ["lib"]\ntests = ["tests"]\n'
LIBRARY = """
    import os, time
    from typing import TypedDict, Unpack

    class Greeter:
        def __init__(self, is_loud=False):
            self.is_loud = is_loud

        def greet(self):
            return "HI" if self.is_loud else "hi"

    class Queue:
        def __init__(self, is_primed=False):
            self._items = []
            if is_primed:
                self._items.append(0)

    class Label:
        def __init__(self, is_bold=False):
            self._flag = is_bold

        def is_bold(self):
            return self._flag

        def __repr__(self):
            return f"Label({self._flag})"

    class Stamp:
        def __init__(self, is_exact=False):
            self._is_exact = is_exact
            self._made = time.perf_counter_ns()

        def now(self):
            if self._is_exact:
                pass
            return os.urandom(8)

    class Shape:
        def __init__(self, is_closed=True):
            self.corners = 4 if is_closed else 3

    class _ShapeKeys(TypedDict, total=False):
        is_closed: bool

    class Tile(Shape):
        def __init__(self, **keys: Unpack[_ShapeKeys]):
            pass

    _state = {"faults": 0, "tickets": 0}

    def feed(jams=False):
        if jams:
            _state["faults"] = 7

    def pump(is_idle=False):
        if is_idle:
            pass
        return not _state["faults"]

    def ticket(is_spare=False):
        if is_spare:
            pass
        _state["tickets"] += 1
        return _state["tickets"]

    def save(leaves_lock=False):
        if leaves_lock:
            open("lock", "w").close()

    def is_free(is_quick=False):
        if is_quick:
            pass
        return not os.path.exists("lock")

    def leave(is_abrupt=False):
        if is_abrupt:
            os._exit(1)

    def wrap(is_square=False):
        return "[]" if is_square else "()"
"""
TESTS = """
    import lib

    def test_a_greeter():
        lib.Greeter().greet()

    def test_b_queue():
        lib.Queue()

    def test_c_label():
        label = lib.Label()
        label.is_bold(), repr(label)

    def test_d_stamp():
        lib.Stamp().now()

    def test_e_feed():
        lib.feed()

    def test_f_pump():
        assert lib.pump()

    def test_g_ticket():
        lib.ticket()

    def test_h_save():
        lib.save()

    def test_i_free():
        assert lib.is_free()

    def test_j_leave():
        lib.leave()

    def test_k_wrap():
        assert lib.wrap() == "()"

    def test_l_tile():
        lib.Tile()
"""


@pytest.fixture(scope="module")
def project(shared_sample):
    shared_sample.configure(CATALOG)
    shared_sample.write("lib.py", LIBRARY)
    shared_sample.write("tests/test_lib.py", TESTS)
    return shared_sample


@pytest.fixture(scope="module")
def claims(project):
    assert project.docwire("update").code == 0
    return project.claims()


@pytest.mark.parametrize(
    ("option", "change", "place"),
    [
        ("Greeter.is_loud", "later-result", "Greeter.greet"),
        ("Queue.is_primed", "state", "self._items[0]"),
        ("feed.jams", "state", "_state['faults']"),
        ("save.leaves_lock", "files", None),
        pytest.param("wrap.is_square", "outcome", None, id="after a trial that ended its fork"),
    ],
)
def test_a_change_is_named_with_its_place(claims, option, change, place):
    effect = claims[f"lib.{option}"]["effect"]

    assert (effect["change"], effect.get("place")) == (change, place)


@pytest.mark.parametrize(
    "option",
    [
        pytest.param("Label.is_bold", id="only read back"),
        pytest.param("Stamp.is_exact", id="differs by chance"),
        pytest.param("pump.is_idle", id="fails from an earlier trial's state"),
        pytest.param("ticket.is_spare", id="differs by an earlier trial's count"),
        pytest.param("is_free.is_quick", id="fails from an earlier trial's file"),
        pytest.param("leave.is_abrupt", id="ends the process"),
    ],
)
def test_a_change_that_is_not_the_options_effect_does_not_count(claims, option):
    assert "injected" not in claims[f"lib.{option}"]


def test_the_default_that_a_key_inherits_is_not_suggested(project, claims):
    advice = project.docwire("status", "lib.Tile").stdout

    assert "False" in advice
    assert "True" not in advice


def test_a_lost_effect_on_a_later_call_or_on_state_is_a_regression(project, claims):
    assert project.docwire("check").code == 0
    project.replace("lib.py", '"HI" if', '"hi" if')
    project.replace("lib.py", "self._items.append(0)", "self._items.clear()")

    checked = project.docwire("check")

    assert "regression: `lib.Greeter.is_loud` no longer acts" in checked.stdout
    assert "`Greeter.greet` gives another result" in checked.stdout
    assert "regression: `lib.Queue.is_primed` no longer acts" in checked.stdout
    assert "docwire: 2 regressions" in checked.stdout
