"""Say in words what is known of an option that is not proven, and what to do about it."""

from docwire.catalog.model import Claim
from docwire.catalog.reasons import WORDINGS
from docwire.measure.evidence import Detail
from docwire.measure.observations import CRASH, FAILED, HANG, OUTPUT
from docwire.measure.reasons import Reason

_FIXES = {
    Detail.ACTS: "assert what it changes, or print that and run `docwire update --add-output`",
    Detail.IGNORED: "make the library use it, or remove it",
    Detail.UNCHANGED: "make the example depend on it and assert the result; "
    "if the example should depend on it already, the library loses it on that path",
}
_FAILURES = {
    OUTPUT: "prints something else",
    HANG: "hangs",
    CRASH: "kills the process",
    FAILED: "fails",
}


def describe(claim: Claim) -> tuple[str, str]:
    """Return what is known of an unproven claim, as the rest of a sentence, and the fix."""
    states = {
        Detail.ACTS: f"acts, but is not checked: {claim.link} changes without it, and still passes",
        Detail.IGNORED: f"has no effect: {claim.link} sets it, but the library never uses it",
        Detail.UNCHANGED: f"has no effect in its examples: {claim.link} runs the same without it",
    }
    if claim.detail in states:
        return states[claim.detail], _FIXES[claim.detail]
    return f"was not tried: {claim.explanation}", WORDINGS[claim.reason or Reason.NOT_SET].fix


def describe_failure(claim: Claim) -> str:
    """Say how the example of a proof fails without the option."""
    if claim.error == FAILED and "raises(" in claim.statement.partition("\n")[0]:
        return "does not raise that error"
    return _FAILURES.get(claim.error, f"fails with {claim.error}")
