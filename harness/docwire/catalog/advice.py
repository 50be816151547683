"""Say in words what is known of an option that is not proven, and what to do about it."""

from collections.abc import Callable

from docwire.catalog.model import Claim
from docwire.catalog.reasons import WORDINGS
from docwire.measure.evidence import Change, Detail, Injection
from docwire.measure.observations import CRASH, FAILED, HANG, OUTPUT
from docwire.measure.reasons import Reason

_FIXES = {
    Detail.ACTS: "assert what it changes, or print that and run `docwire update --add-output`",
    Detail.IGNORED: "make the library use it, or remove it",
    Detail.UNCHANGED: "make the example depend on it and assert the result; "
    "if the example should depend on it already, the library loses it on that path",
}
_CHANGES = {
    Change.RESULT: "the call gives another result",
    Change.OUTPUT: "the output changes",
    Change.WARNINGS: "a warning is given",
    Change.FILES: "the written files change",
    Change.LATER_RESULT: "{} gives another result",
    Change.STATE: "the call leaves {} changed",
}
_LACKS_AN_EXAMPLE = (Reason.NOT_SET, Reason.DEFAULT_VALUE, Reason.NOT_NAMED)
_FAILURES = {
    OUTPUT: "prints something else",
    HANG: "hangs",
    CRASH: "kills the process",
    FAILED: "fails",
}


def describe(claim: Claim) -> tuple[str, str]:
    """Return what is known of an unproven claim, as the rest of a sentence, and the fix."""
    if claim.injection and claim.link == claim.injection.test:
        state = f"acts, but is not checked: {describe_injection(claim.injection)}"
        return state, _test_to_write(claim, claim.injection)
    if claim.detail is Detail.IGNORED and not claim.link:
        return "has no effect: the library never uses it", _FIXES[claim.detail]
    states = {
        Detail.ACTS: f"acts, but is not checked: {claim.link} changes without it, and still passes",
        Detail.IGNORED: f"has no effect: {claim.link} sets it, but the library never uses it",
        Detail.UNCHANGED: f"has no effect in its examples: {claim.link} runs the same without it",
    }
    if claim.detail in states:
        return states[claim.detail], _FIXES[claim.detail]
    fix = WORDINGS[claim.reason or Reason.NOT_SET].fix
    if claim.suggestion and claim.reason in _LACKS_AN_EXAMPLE:
        fix = _test_to_write(claim, claim.suggestion)
    return f"was not tried: {claim.explanation}", fix


def describe_injection(injection: Injection, code: Callable[[str], str] = "`{}`".format) -> str:
    """Say which value was injected, in which test, and what changed. `code` marks code up."""
    value, test, change, statement, error, place = injection
    if change in _CHANGES:
        what = _CHANGES[change].format(code(place))
    else:
        subject = code(statement.partition("\n")[0]) if statement else "the test"
        what = f"{subject} {describe_failure(statement, error)}"
    return f"with {code(value)} injected in {code(test)}, {what}"


def describe_failure(statement: str, error: str) -> str:
    """Say how a statement fails in a trial."""
    if error == FAILED and "raises(" in statement.partition("\n")[0]:
        return "does not raise that error"
    return _FAILURES.get(error, f"fails with {error}")


def _test_to_write(claim: Claim, injection: Injection) -> str:
    option = claim.path.partition("=")[0]
    setting = f"set `{option}`" + (f" to {injection.value}" if injection.value else "")
    if injection.change:
        return f"{setting} in a copy of {injection.test}, and assert what changes"
    test = f"a test like {injection.test}" if injection.test else "a new test"
    return f"{setting} in {test}, with input for which it matters, and assert what it does"
