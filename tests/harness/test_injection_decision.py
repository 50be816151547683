"""Injections and regressions, from made-up observations and claims. No example is run."""

import random
from dataclasses import replace
from enum import Enum

import pytest

from docwire.analysis import Flow, Span, Usage
from docwire.catalog.model import Claim
from docwire.catalog.regressions import losses
from docwire.catalog.stored import StoredClaim
from docwire.measure.decision import Experiment, with_audit
from docwire.measure.evidence import AuditFinding, Change, Detail, Evidence, Injection, Source
from docwire.measure.injected_values import (
    DOES_NOTHING,
    InjectedValue,
    literals_in,
    value_of,
    values_for,
)
from docwire.measure.injection import NoEffect, decide_injection, uphold, with_injection
from docwire.measure.observations import (
    HANG,
    Failure,
    LibraryError,
    Observation,
    Result,
    Use,
    WrittenFile,
)
from docwire.measure.reasons import Obstacle, Reason
from docwire.measure.requests import Run
from docwire.options.model import Member, Target

TARGET, TEST = Target("lib.f", "size"), "tests/test_f.py::test_f"
USE, CHECK = Span("lib.py", 3, 3), Span("lib.py", 2, 2)
USED = Flow(Usage.USED, None, True, frozenset([USE]), checks=frozenset([CHECK]))
NORMAL = Observation(
    lines={"lib.py": (1, 3)},
    results={TARGET: (Result("4"),)},
    has_knocked=True,
    has_unmasked_copy=True,
)
FAILURE = Failure(TEST, "AssertionError", "assert f() == 4")
FAILS = {"failure": FAILURE, "results": {TARGET: (Result("5"),)}}
DECLARED, INVENTED = InjectedValue("True", True), InjectedValue("'other'", False)
STORED = Injection("True", TEST, Change.OUTCOME, FAILURE.statement, FAILURE.error)


def settle(decide, run, value=DECLARED, flow=USED):
    """Return a decision, and how many runs it took. `run` makes a control or an injected run."""
    experiment = Experiment(
        TARGET, flow, Use(TEST, is_distinct=True), NORMAL, Source.TEST, injected=value.text
    )
    count = 0
    while isinstance(step := decide(experiment, value), Run):
        runs = [run(step.knockout.is_control)]
        for is_control in (True, False) * step.repeats:
            if bool(runs[-1].failure) != is_control:
                break
            runs.append(run(is_control))
        experiment = replace(experiment, runs={**experiment.runs, step: tuple(runs)})
        count += len(runs)
    return step, count


def always(changes):
    return lambda is_control: NORMAL if is_control else NORMAL._replace(**changes)


def raising(error, is_own=False, message=""):
    errors = (LibraryError(error, is_own, message),)
    return {"failure": FAILURE._replace(error=error), "library_errors": errors}


WARNS = {"warnings": frozenset(["UserWarning 2"])}
CASES = {
    "the test fails": (Change.OUTCOME, DECLARED, FAILS),
    "another result": (Change.RESULT, INVENTED, {"results": FAILS["results"]}),
    "other output": (Change.OUTPUT, DECLARED, {"output": "hello"}),
    "a warning": (Change.WARNINGS, DECLARED, WARNS),
    "a file": (Change.FILES, DECLARED, {"files": (WrittenFile("a", "1"),)}),
    "strict=True raises": (Change.OUTCOME, DECLARED, raising("ValueError")),
    "nothing changes": (NoEffect.UNCHANGED, DECLARED, {}),
    "only the path changes": (NoEffect.UNCHANGED, DECLARED, {"lines": {"lib.py": (1, 3, 7)}}),
    "the call is not reached": (NoEffect.UNCHANGED, DECLARED, FAILS | {"has_knocked": False}),
    "the test reads the value back": (
        NoEffect.UNCHANGED,
        DECLARED,
        {"failure": FAILURE._replace(statement="assert not made.size")},
    ),
    "a write is refused": (
        NoEffect.UNCHANGED,
        DECLARED,
        FAILS | {"refusals": (Obstacle(Reason.REFUSED_FILE),)},
    ),
    "it cannot be confined": (
        NoEffect.NOT_CONFINABLE,
        DECLARED,
        FAILS | {"refusals": (Obstacle(Reason.NOT_CONFINABLE),)},
    ),
    "an invented value raises": (NoEffect.REJECTED, INVENTED, raising("LookupError")),
    "a later call refuses its own input": (Change.OUTCOME, INVENTED, raising("Invalid", True)),
    "a later call blames it": (NoEffect.REJECTED, INVENTED, raising("Invalid", True, "no other")),
    "the call itself refuses it": (
        NoEffect.REJECTED,
        INVENTED,
        raising("Invalid", True) | {"raised": {TARGET: {0: (("lib.py", 3),)}}},
    ),
    "the test catches that error": (
        NoEffect.REJECTED,
        INVENTED,
        {"output": "failed", "library_errors": (LibraryError("ValueError"),)},
    ),
    "a check warns of it": (NoEffect.REJECTED, INVENTED, WARNS | {"lines": {"lib.py": (1, 2, 3)}}),
    "a framework stops it": (NoEffect.REJECTED, INVENTED, FAILS | {"lines": {"lib.py": (1,)}}),
    "a word fails a child process": (
        NoEffect.REJECTED,
        INVENTED,
        FAILS | {"started_process": True},
    ),
    "a declared value does not fit": (NoEffect.REJECTED, DECLARED, raising("TypeError")),
    "a check refuses a declared value": (
        NoEffect.REJECTED,
        DECLARED,
        raising("ValueError") | {"raised": {TARGET: {0: (("lib.py", 2),)}}},
    ),
    "a choice is not supported": (NoEffect.REJECTED, DECLARED, raising("NotImplementedError")),
    "it conflicts with another option": (
        NoEffect.REJECTED,
        DECLARED,
        raising("ValueError", message="size or width")
        | {"raised": {TARGET: {0: (("lib.py", 3),)}}},
    ),
    "it hangs": (NoEffect.REJECTED, DECLARED, {"failure": FAILURE._replace(error=HANG)}),
}


@pytest.mark.parametrize(("expected", "value", "changes"), CASES.values(), ids=CASES)
def test_what_an_injection_shows(expected, value, changes):
    found, _ = settle(decide_injection, always(changes), value)

    assert getattr(found, "change", found) is expected


def test_a_failure_is_no_effect_if_the_source_never_uses_the_value():
    unused = replace(USED, usage=Usage.UNUSED, uses=frozenset())

    assert settle(decide_injection, always(FAILS), flow=unused)[0] is NoEffect.UNCHANGED


def test_a_flaky_test_shows_no_effect():
    chance = random.Random(24)

    def flaky(_):
        return NORMAL._replace(failure=chance.choice([None, FAILURE]))

    assert {settle(decide_injection, flaky)[0] for _ in range(300)} == {NoEffect.UNCHANGED}


@pytest.mark.parametrize(
    ("changes", "holds"),
    [(FAILS, True), ({}, False), (raising("TypeError"), False), ({"output": "a"}, False)],
)
def test_a_stored_injection_takes_one_run(changes, holds):
    assert settle(lambda *given: uphold(STORED, *given), always(changes)) == (holds, 1)


def test_an_injection_keeps_the_contract_that_shows_no_change():
    found = with_injection(Evidence(Detail.UNCHANGED, "page::one"), STORED)

    assert (found.detail, found.example, found.weak_example) == (Detail.ACTS, TEST, "page::one")


def test_a_lost_injection_stays_known_when_another_acts():
    lost = Evidence.unset(TARGET)._replace(has_lost_injection=True)

    assert with_injection(lost, STORED).has_lost_injection


class Mode(Enum):
    FAST = 1
    SLOW = 2


@pytest.mark.parametrize(
    ("member", "choices", "texts"),
    [
        (Member("strip", "bool", "True"), [], ["False"]),
        (Member("color", "bool | None", "None"), [], ["True", "False"]),
        (Member("mode", "Mode", "Mode.FAST"), ["Mode.FAST", "Mode.SLOW"], ["Mode.SLOW"]),
        (Member("--glue", "str", "'-'"), literals_in("Literal['-', '+']").values(), ["'+'"]),
        (Member("--const", "", "None"), [], []),
        (Member("size", "", "3"), [], ["4", "0", "30"]),
        (Member("size", "int", "0"), [], ["1", "100"]),
        (Member("encoding", "str", "'utf-8'"), [], ["'cp037'", "'utf-16'", "'other'"]),
        (Member("names", "Optional[list[bool]]", "None"), [], ["['other']"]),
        (Member("hook", "Callable[[int], str] | None", "None"), [], [DOES_NOTHING]),
        (Member("limit", "", "None"), [], ["'other'", "1"]),
        (Member("timeout", "Timeout | None", "Timeout(…)"), [], ["None"]),
        (Member("client", "Client | None", "None"), [], []),
        (Member("path", "str", None), [], []),
        (Member("strict", "bool", "", inherited_default="False"), [], ["True"]),
    ],
)
def test_the_values_to_inject(member, choices, texts):
    assert [each.text for each in values_for(member, choices)] == texts


def test_a_stored_value_is_read_and_never_executed():
    assert value_of("Mode.SLOW", {"SLOW": Mode.SLOW}) is Mode.SLOW
    with pytest.raises(ValueError, match="malformed"):
        value_of("print('hello')", {})


UNREAD = AuditFinding("never-read", True, "is never read", "use it")
DROPPED = AuditFinding("not-forwarded", False, "is not passed on", "pass it")


@pytest.mark.parametrize(
    ("evidence", "finding", "detail"),
    [
        (Evidence.unset(TARGET), UNREAD, Detail.IGNORED),
        (Evidence.unusable(Reason.NOT_NAMED_OR_USED), UNREAD, Detail.IGNORED),
        (Evidence.unset(TARGET), DROPPED, Detail.UNSET),
        (Evidence(Detail.ASSERTED), UNREAD, Detail.ASSERTED),
        (Evidence(Detail.ACTS), UNREAD, Detail.ACTS),
        (Evidence.unusable(Reason.UNEXPLAINED_EFFECT), UNREAD, Detail.UNUSABLE),
    ],
)
def test_the_audit_never_accuses_against_a_trial(evidence, finding, detail):
    assert with_audit(evidence, [finding]).detail is detail


PROVEN, INJECTED = StoredClaim(Detail.ASSERTED), StoredClaim(Detail.ACTS, injection=STORED)
ELSEWHERE = {"injection": STORED._replace(test="tests/test_f.py::test_g")}


@pytest.mark.parametrize(
    ("old", "detail", "new", "loss"),
    [
        (PROVEN, Detail.ASSERTED, {"link": "another test"}, ""),
        (PROVEN, Detail.ACTS, ELSEWHERE, "has lost its proof"),
        (PROVEN, Detail.ASSERTED, {"findings": (DROPPED,)}, "has a new finding"),
        (PROVEN._replace(findings=(DROPPED.rule,)), Detail.ASSERTED, {"findings": (DROPPED,)}, ""),
        (INJECTED, Detail.ASSERTED, {}, ""),
        (INJECTED, Detail.ACTS, ELSEWHERE, ""),
        (INJECTED, Detail.ACTS, ELSEWHERE | {"has_lost_injection": True}, "no longer acts"),
        (INJECTED, Detail.UNSET, {}, "is no longer seen to act"),
        (StoredClaim(Detail.ACTS), Detail.UNCHANGED, {}, ""),
        (StoredClaim(Detail.UNSET), Detail.IGNORED, {"findings": (UNREAD,)}, "is now ignored"),
        (StoredClaim(Detail.IGNORED), Detail.IGNORED, {"findings": (UNREAD,)}, ""),
    ],
)
def test_what_is_a_regression(old, detail, new, loss):
    found = list(losses(Claim(TARGET, detail, **new), old))

    assert [each[: len(loss) or None] for each in found] == ([loss] if loss else [])
