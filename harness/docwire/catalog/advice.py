"""Say in words what is known of an option that is not proven, and what to do about it."""

from docwire.catalog.model import Claim
from docwire.measure.evidence import Detail
from docwire.measure.trial.model import CRASH, FAILED, HANG, OUTPUT, Reason

_FIXES: dict[str, str] = {
    Detail.ACTS: "assert what it changes, or print that and run `docwire update --add-output`",
    Detail.IGNORED: "make the library use it, or remove it",
    Detail.UNCHANGED: "make the example depend on it and assert the result; "
    "if the example should depend on it already, the library loses it on that path",
    Reason.NOT_SET: "write a contract that sets it and asserts what it does",
    Reason.NOT_USED: "write a contract that uses it and asserts what it does",
    Reason.DEFAULT: "pass another value, and assert the difference",
    Reason.REFUSED: "assert its effect in a contract that the library accepts without it too",
    Reason.ONLY_REJECTED: "add a call with a valid value, and assert what it does",
    Reason.NO_REPLACEMENT: "give it a default, or exempt it in `known`",
    Reason.NETWORK: "point the library's default address at a server that the example starts",
    Reason.FILES: "keep the example's files, and the library's default path, in a temporary folder",
    Reason.UNSTABLE: "free the example from other examples, chance, secrets and lasting files",
    Reason.READ_BACK: "assert what it does, not what it holds",
    Reason.NOT_REACHED: "set it in an example that runs to its end without it",
    Reason.NOT_TRACED: "use Python 3.12 or later, or an example that sets no tracer of its own",
    Reason.BEFORE_FORK: "set it inside the example or a fixture, not while a module is imported",
    Reason.CHILD_PROCESS: "assert its effect, or show it in an example that starts no process",
    Reason.LOST_THREAD: "start the thread when it is first needed, or again after a fork",
    Reason.NOT_NAMED: "write a contract that names it and asserts what it does",
    Reason.NOT_NAMED_OR_USED: "make the library use it, or remove it",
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
    state = states.get(claim.detail, f"was not tried: {claim.reason}")
    return state, _FIXES[claim.reason or claim.detail]


def describe_failure(claim: Claim) -> str:
    """Say how the example of a proof fails without the option."""
    if claim.error == FAILED and "raises(" in claim.statement.partition("\n")[0]:
        return "does not raise that error"
    return _FAILURES.get(claim.error, f"fails with {claim.error}")
