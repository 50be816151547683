"""Run a `pycon` contract: doctest's parser and comparison, on our own compiler."""

import ast
import doctest
import re
import sys
import traceback
from collections.abc import Sequence

from docwire.contracts.isolation import IsolatedModule
from docwire.contracts.listening import Listener
from docwire.contracts.output import OutputMismatchError
from docwire.contracts.python_code import Rewriter, compile_tree, execute
from docwire.contracts.sources import Source
from docwire.findings import FindingError, diff
from docwire.pages.lines import Line

_PYTEST_FLAGS = ("ALLOW_BYTES", "ALLOW_UNICODE", "NUMBER")


def parse_session(code: Sequence[Line]) -> tuple[list[doctest.Example], list[Line]]:
    """Return a session's examples, and its lines with prompts and output taken out."""
    for name in _PYTEST_FLAGS:
        doctest.register_optionflag(name)
    try:
        examples = doctest.DocTestParser().get_examples("\n".join(line.text for line in code))
    except ValueError as error:
        number = re.match(r"line (\d+) of the \w+ for <string> (.*)", str(error))
        line = code[int(number[1]) - 1 if number else 0]
        raise FindingError(line.where, f"this line {number[2]}" if number else str(error)) from None
    lines = [line.holding("") for line in code]
    for example in examples:
        for index, text in enumerate(example.source.split("\n")[:-1], example.lineno):
            lines[index] = lines[index].holding(text)
    return examples, lines


def is_wholly_skipped(code: Sequence[Line]) -> bool:
    """Whether every example of a session is marked `+SKIP`."""
    try:
        return all(example.options.get(doctest.SKIP) for example in parse_session(code)[0])
    except FindingError:
        return False  # Running the session reports the fault.


def run_session(
    examples: Sequence[doctest.Example],
    source: Source,
    isolated: IsolatedModule,
    rewrite: Rewriter,
    settings: tuple[doctest.OutputChecker, int],
    scratch: str | None,
) -> None:
    """Run each example, and raise at the first whose output is not the one shown."""
    sys.displayhook = sys.__displayhook__
    checker, project_flags = settings
    for example in examples:
        flags = doctest.ELLIPSIS | project_flags
        for flag, is_on in example.options.items():
            flags = flags | flag if is_on else flags & ~flag
        if flags & doctest.SKIP:
            continue
        listener = Listener(source, scratch)
        raised = _run_example(example, source, isolated, rewrite, listener)
        if listener.was_abandoned:
            continue
        want, readings = example.want, _readings(listener)
        if raised is not None and example.exc_msg is not None:
            want, readings = example.exc_msg, [raised]
            if flags & doctest.IGNORE_EXCEPTION_DETAIL:
                want, readings = _class_name(want), [_class_name(raised)]
        if not any(checker.check_output(_trimmed(want), _trimmed(got), flags) for got in readings):
            raise OutputMismatchError(
                source.lines[example.lineno].where,
                "the output differs from the one shown",
                detail=diff(want.splitlines(), readings[0].splitlines(), "shown", "got"),
            )


def _readings(listener: Listener) -> list[str]:
    """Return each text that an example may show as its output.

    Python's own doctest hears only `sys.stdout`, so a session written for it may leave out a
    subprocess's output and standard error. One copied from a terminal includes them.
    """
    everything = listener.text()
    errors = "".join(f"{line}\n" for line in listener.output().errors)
    texts = [everything, listener.text(python_only=True), errors + everything]
    return [text if text.endswith("\n") or not text else f"{text}\n" for text in texts]


def _class_name(exception: str) -> str:
    return exception.partition(":")[0].strip().rpartition(".")[2]


def _trimmed(text: str) -> str:
    """Editors add and remove spaces at the end of a line, and no reader sees them."""
    return "\n".join(line.rstrip(" \t") for line in text.split("\n"))


def _run_example(
    example: doctest.Example,
    source: Source,
    isolated: IsolatedModule,
    rewrite: Rewriter,
    listener: Listener,
) -> str | None:
    """Run an example. If it raises and shows a traceback, return the exception as text."""
    text = source.text(example.lineno, example.lineno + example.source.count("\n"))
    stdout = sys.stdout
    try:
        with listener:
            tree = ast.parse(text, source.filename)
            rewrite(tree, source)
            execute(compile_tree(ast.Interactive(tree.body), source), isolated)
    except Exception as error:
        if example.exc_msg is None:
            raise
        lines = traceback.format_exception_only(error)
        # The classes of a contract live in __main__, which tracebacks leave out.
        return "".join(lines[-1:] if isinstance(error, SyntaxError) else lines)
    finally:
        sys.stdout = stdout
    return None
