"""Verdicts from made-up observations. No example is run."""

import random
from dataclasses import replace

import pytest

from docwire.analysis import Flow, Span, Usage
from docwire.catalog.reasons import WORDINGS
from docwire.measure import observations
from docwire.measure.decision import Experiment, combine, decide
from docwire.measure.evidence import Citation, Detail, Evidence, Source
from docwire.measure.observations import (
    CRASH,
    HANG,
    Failure,
    Mutation,
    Observation,
    Result,
    Use,
    WrittenFile,
)
from docwire.measure.ranking import by_promise
from docwire.measure.reasons import Obstacle, Reason
from docwire.measure.requests import Run
from docwire.options.model import Target

TARGET = Target("lib.f", "size")
USE, CHECK, ELSEWHERE = (Span("lib.py", line, line) for line in (3, 2, 9))
USED = Flow(Usage.USED, None, True, frozenset([USE]), checks=frozenset([CHECK]))
LOGGED = replace(USED, usage=Usage.UNKNOWN, escapes=USED.uses)
UNUSED = replace(USED, usage=Usage.UNUSED, uses=frozenset())
NORMAL = Observation(lines={"lib.py": (2, 3, 4)}, has_knocked=True)
FAILURE = Failure("page::one", "AssertionError", "assert f(size=2) == 4")
FAILS = {"failure": FAILURE}
WRITE = Obstacle(Reason.REFUSED_FILE, "write to ~/notes")
SETS = Use("page::one", True, True, frozenset([Mutation.DROP]))


def outcome(knocked, normal=(), control=None, **facts):
    """Decide with runs that always go the same way. Return the evidence and the number of runs."""
    usual = NORMAL._replace(**dict(normal))
    runs = {False: usual._replace(**knocked), True: usual._replace(**dict(control or ()))}
    return settle(lambda is_control: runs[is_control], usual, **facts)


def settle(run, normal, **facts):
    facts = {"flow": USED, "use": SETS, "source": Source.NAMING_CONTRACT} | facts
    experiment, count = Experiment(TARGET, normal=normal, **facts), 0
    while isinstance(step := decide(experiment), Run):
        runs = [run(step.knockout.is_control)]
        for is_control in (True, False) * step.repeats:
            if bool(runs[-1].failure) != is_control or runs[0].failure.error in (HANG, CRASH):
                break
            runs.append(run(is_control))
        experiment = replace(experiment, runs={**experiment.runs, step: tuple(runs)})
        count += len(runs)
    return step, count


def returning(*texts, **more):
    return {"results": {TARGET: tuple(Result(text, **more) for text in texts)}}


def writing(digest):
    return {"files": (WrittenFile("a.json", digest),)}


def refusing(reason):
    return {"refusals": (Obstacle(reason, "do that"),)}


CASES = {
    "fails": (Detail.ASSERTED, FAILS, {}),
    "hangs": (Detail.ASSERTED, {"failure": FAILURE._replace(error=HANG)}, {}),
    "fails past a refusal that the normal run met too": (
        Detail.ASSERTED,
        FAILS,
        {"normal": {"refusals": (WRITE,)}},
    ),
    "prints something else": (Detail.ACTS, {"output": "b"}, {}),
    "warns": (Detail.ACTS, {"warnings": frozenset(["UserWarning 4"])}, {}),
    "runs other lines": (Detail.ACTS, {"lines": {"lib.py": (2, 3, 5)}}, {}),
    "returns something else": (Detail.ACTS, returning("2"), {"normal": returning("4")}),
    "returns another array": (
        Detail.ACTS,
        returning("ndarray", digests=("b",)),
        {"normal": returning("ndarray", digests=("a",))},
    ),
    "writes another file": (Detail.ACTS, writing("b"), {"normal": writing("a")}),
    "is the same": (Detail.UNCHANGED, {}, {}),
    "skips only a check": (Detail.UNCHANGED, {"lines": {"lib.py": (3, 4)}}, {}),
    "prints another time": (
        Detail.UNCHANGED,
        {"output": "took 3 ms"},
        {"normal": {"output": "took 1 ms"}, "control": {"output": "took 2 ms"}},
    ),
    "is the same, and never used": (Detail.IGNORED, {}, {"flow": UNUSED}),
    "fails, but is never used": (
        Reason.UNEXPLAINED_EFFECT,
        FAILS,
        {"flow": UNUSED},
    ),
    "differs, but is used elsewhere": (
        Reason.UNEXPLAINED_EFFECT,
        {"output": "b"},
        {"flow": replace(USED, uses=frozenset([ELSEWHERE]))},
    ),
    "reads the value back": (
        Reason.READ_BACK,
        {"failure": FAILURE._replace(statement="assert row.size == 2"), "has_unmasked_copy": True},
        {},
    ),
    "returns a generator": (
        Reason.NOT_COMPARABLE,
        {},
        {"normal": returning("generator", is_complete=False)},
    ),
    "writes a file that varies": (
        Reason.NOT_COMPARABLE,
        writing("c"),
        {"normal": writing("a"), "control": writing("b")},
    ),
    "floods its output": (Reason.NOT_COMPARABLE, {}, {"normal": {"is_output_cut": True}}),
    "passes 5.0 for 5": (Reason.DEFAULT_VALUE, {}, {"use": SETS._replace(is_distinct=False)}),
    "fails a check": (Reason.REJECTED, {"raised": {TARGET: {0: (("lib.py", 2),)}}}, {}),
    "is rejected later": (Reason.REJECTED, {"was_rejected": True}, {}),
    "passes only bad values": (
        Reason.ONLY_INVALID_VALUES,
        {"has_knocked": False},
        {"normal": {"raised": {TARGET: {0: (("lib.py", 2),)}}}},
    ),
    "is required": (
        Reason.NO_REPLACEMENT,
        {},
        {"use": SETS._replace(mutations=frozenset([Mutation.REPLACE])), "flow": UNUSED},
    ),
    "has a replacement that cannot be made": (
        Reason.NO_REPLACEMENT,
        {"lacks_replacement": True},
        {},
    ),
    "fails its control too": (Reason.NOT_REPEATABLE, FAILS, {"control": FAILS}),
    "fails its normal run": (Reason.NOT_REPEATABLE, {}, {"normal": FAILS}),
    "never makes the call": (Reason.NOT_REACHED, {"has_knocked": False}, {}),
    "skips itself": (Reason.NOT_REACHED, {"skipped": ("page::one",)}, {}),
    "loses the tracer": (Reason.NOT_TRACED, {"is_untraced": True}, {}),
    "is also set on import": (Reason.SET_ON_IMPORT, {}, {"is_set_on_import": True}),
    "starts a process": (Reason.CHILD_PROCESS, {"started_process": True}, {}),
    "waits for a lost thread": (
        Reason.LOST_THREAD,
        {"failure": FAILURE._replace(error=HANG), "has_lost_thread": True},
        {},
    ),
    "is the same in a test": (Reason.NOT_NAMED, {}, {"source": Source.TEST}),
    "is the same in a helper, and never used": (
        Reason.NOT_NAMED_OR_USED,
        {},
        {"source": Source.OTHER_CONTRACT, "flow": UNUSED},
    ),
    "is refused a file": (Reason.REFUSED_FILE, FAILS | refusing(Reason.REFUSED_FILE), {}),
    "fails by a refusal that the normal run survived": (
        Reason.REFUSED_FILE,
        FAILS | {"has_failed_by_refusal": True},
        {"normal": {"refusals": (WRITE,)}},
    ),
    "is the same past a refusal": (Reason.REFUSED_FILE, {}, {"normal": {"refusals": (WRITE,)}}),
    "swallows a refusal": (Reason.REFUSED_SERVER, refusing(Reason.REFUSED_SERVER), {}),
    "is refused a signal": (Reason.REFUSED_SIGNAL, refusing(Reason.REFUSED_SIGNAL), {}),
    "is refused in a child": (Reason.REFUSED_BY_KERNEL, refusing(Reason.REFUSED_BY_KERNEL), {}),
    "cannot be confined": (
        Reason.NOT_CONFINABLE,
        {},
        {"normal": FAILS | refusing(Reason.NOT_CONFINABLE)},
    ),
}


@pytest.mark.parametrize(("expected", "knocked", "facts"), CASES.values(), ids=CASES)
def test_an_example_that(expected, knocked, facts):
    evidence, _ = outcome(knocked, **facts)

    assert (evidence.reason or evidence.detail) is expected


@pytest.mark.parametrize(
    ("target", "reason"), [(TARGET, Reason.NOT_SET), (Target("lib.f"), Reason.NOT_USED)]
)
def test_a_target_that_no_example_sets(target, reason):
    assert combine([Evidence.unset(target)]).reason is reason


def test_every_reason_has_its_words():
    assert set(WORDINGS) == set(Reason)


BRANCHES = {"lines_before_failure": {"lib.py": (2, 3, 5)}}
CUT_SHORT = {"lines": {"lib.py": (2, 3)}, "lines_before_failure": {"lib.py": (2, 3)}}


@pytest.mark.parametrize(
    ("knocked", "facts", "runs"),
    [
        (BRANCHES, {}, 3),
        (returning("2"), {"normal": returning("4")}, 3),
        (CUT_SHORT, {}, 12),
        (CUT_SHORT, {"source": Source.TEST}, 18),
        (BRANCHES, {"flow": LOGGED, "source": Source.TEST}, 18),
        ({}, {"citation": Citation(frozenset(["page::one"]), FAILURE.statement, FAILURE.error)}, 1),
        (BRANCHES, {"citation": Citation(frozenset(["page::one"]), "other", FAILURE.error)}, 4),
    ],
)
def test_a_proof_takes_more_runs_when_only_the_outcome_differs(knocked, facts, runs):
    evidence, count = outcome(FAILS | knocked, **facts)

    assert (evidence.detail, count) == (Detail.ASSERTED, runs)


@pytest.mark.parametrize("odds", [0.1, 0.3, 0.5])
def test_a_flaky_test_proves_nothing(odds):
    chance, failed = random.Random(odds), NORMAL._replace(**FAILS)

    def run(_is_control):
        return failed if chance.random() < odds else NORMAL

    found = {settle(run, NORMAL, source=Source.TEST)[0].detail for _ in range(1000)}

    assert found == {Detail.UNUSABLE}


UNCHANGED = Evidence(Detail.UNCHANGED, "page::one", Source.NAMING_CONTRACT)


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (Evidence.unusable(Reason.NOT_REACHED), UNCHANGED),
        (Evidence.unusable(Reason.READ_BACK), None),
        (Evidence.unusable(Reason.UNEXPLAINED_EFFECT), None),
        (Evidence.unusable(*WRITE), None),
        (
            Evidence(Detail.ASSERTED, "test", Source.TEST),
            Evidence(Detail.ASSERTED, "test", Source.TEST, weak_example="page::one"),
        ),
    ],
)
def test_no_example_accuses_against_another(other, expected):
    assert combine([UNCHANGED, other]) == (expected or other)


def test_a_trial_that_cannot_be_confined_leaves_any_verdict_but_a_proof_unchecked():
    lacking = Evidence.unusable(Reason.NOT_CONFINABLE)

    assert combine([Evidence(Detail.ACTS), lacking]).is_unchecked
    assert not combine([lacking, Evidence(Detail.ASSERTED)]).is_unchecked


@pytest.mark.parametrize("lines", [0b0110110, 0b1000110])
def test_many_similar_tests_do_not_hide_one_that_differs(lines):
    similar = [observations.TestSummary(f"similar{n}", lines={"a.py": 0b110}) for n in range(400)]
    unrelated = observations.TestSummary("unrelated", lines={"a.py": 0b10})
    other = observations.TestSummary("other", lines={"a.py": lines})
    flow = Flow(uses=frozenset([Span("a.py", 2, 2), Span("a.py", 5, 5)]))

    order = [test.id for test in by_promise([*similar, unrelated, other], flow)]

    assert (order[:2], order[-1]) == (["similar0", "other"], "unrelated")
