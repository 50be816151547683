"""The words for each reason why an option has no verdict. The catalog goes by the codes alone."""

from typing import NamedTuple

from docwire.measure.reasons import Reason


class Wording(NamedTuple):
    """A reason as a clause, in which `{}` stands for what was refused, and what to do about it."""

    cause: str
    fix: str


WORDINGS = {
    Reason.NOT_SET: Wording(
        "no passing example sets it", "write a contract that sets it and asserts what it does"
    ),
    Reason.NOT_USED: Wording(
        "no passing example uses it", "write a contract that uses it and asserts what it does"
    ),
    Reason.DEFAULT_VALUE: Wording(
        "examples only pass its default value", "pass another value, and assert the difference"
    ),
    Reason.REJECTED: Wording(
        "the library rejects the call without it, and validation is not an effect",
        "assert its effect in an example that the library accepts without it too",
    ),
    Reason.ONLY_INVALID_VALUES: Wording(
        "examples only pass values that the library rejects as invalid",
        "add a call with a valid value, and assert what it does",
    ),
    Reason.NO_REPLACEMENT: Wording(
        "it is required, and there is no other value to pass in its place",
        "give it a default, or exempt it in `known`",
    ),
    Reason.NOT_REPEATABLE: Wording(
        "the example that sets it does not pass the same way when it is run again alone",
        "free the example from other examples, from chance and from lasting files",
    ),
    Reason.READ_BACK: Wording(
        "the example fails without it only where it reads the value back",
        "assert what it does, not what it holds",
    ),
    Reason.UNEXPLAINED_EFFECT: Wording(
        "the example fails or differs without it, but runs no line of the source that uses it",
        "check by hand what reads the value; if that is meant, exempt it in `known`",
    ),
    Reason.NOT_COMPARABLE: Wording(
        "the example passes without it, but its results or files cannot be compared",
        "assert what it changes, or turn the result into plain data and print that",
    ),
    Reason.NOT_REACHED: Wording(
        "the trial skipped the example, or never reached the call",
        "set it in an example that runs to its end without it",
    ),
    Reason.NOT_TRACED: Wording(
        "a debugger or another tracer took the place of docwire's during the trial",
        "use Python 3.12 or later, or an example that sets no tracer of its own",
    ),
    Reason.SET_ON_IMPORT: Wording(
        "it is set or cached before the trial begins, while modules are imported",
        "set it inside the example or a fixture, not while a module is imported",
    ),
    Reason.IMPORTED_TWICE: Wording(
        "the tests import its file under another name, as `src.shop` is to `shop`",
        "have the tests import it under the name that its users do",
    ),
    Reason.CHILD_PROCESS: Wording(
        "the example may use it only in a child process, where docwire cannot see",
        "assert its effect, or show it in an example that starts no process",
    ),
    Reason.LOST_THREAD: Wording(
        "a thread that was started on import does not survive the fork for a trial",
        "start the thread when it is first needed, or again after a fork",
    ),
    Reason.NOT_NAMED: Wording(
        "the tests and helpers that set it run just the same without it",
        "write a contract that names it and asserts what it does",
    ),
    Reason.NOT_NAMED_OR_USED: Wording(
        "only tests or helpers set it, and the library's source never uses it",
        "make the library use it, or remove it",
    ),
    Reason.REFUSED_FILE: Wording(
        "the trial was refused when it tried to {}, which is outside its copy of the project",
        "keep the example's files, and the library's default path, in a temporary folder "
        "or in the project; environments, `.git` and very large folders are not copied",
    ),
    Reason.REFUSED_SERVER: Wording(
        "the trial was refused when it tried to {}, which is not a server that it started on "
        "port 0",
        "have the example start its own server on port 0, and point the library's default there; "
        "or, if trials may change that server, list it in `allow` under [tool.docwire.catalog]",
    ),
    Reason.REFUSED_SIGNAL: Wording(
        "the trial was refused when it tried to {}",
        "have the example start the process that it signals",
    ),
    Reason.REFUSED_BY_KERNEL: Wording(
        'a subprocess or C code in the trial was refused something, and said "{}"',
        "keep what it changes in a temporary folder or in the project; "
        "if it needs a server that trials may change, list that in `allow`",
    ),
    Reason.NOT_CONFINABLE: Wording(
        "the trial tried to {}, which this machine cannot confine",
        "measure on Linux 6.2 or later, and commit the catalog that it writes",
    ),
}


def explain(reason: Reason, refused: str = "") -> str:
    """Return a reason as a clause."""
    return WORDINGS[reason].cause.format(refused)
