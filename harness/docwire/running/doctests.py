"""Run a `pycon` contract: doctest's parser and comparison, on our own compiler."""

import ast
import doctest
import io
import re
import sys
import traceback
from collections.abc import Sequence
from contextlib import redirect_stdout

from docwire.findings import FindingError, diff
from docwire.pages.lines import Line
from docwire.running.isolation import IsolatedModule
from docwire.running.python_code import Rewriter, compile_tree, execute
from docwire.running.sources import Source


def parse_session(code: Sequence[Line]) -> tuple[list[doctest.Example], list[Line]]:
    """Return a session's examples, and its lines with prompts and output taken out."""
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


def run_session(
    examples: Sequence[doctest.Example], source: Source, isolated: IsolatedModule, rewrite: Rewriter
) -> None:
    """Run each example, and raise at the first whose output is not the one shown."""
    sys.displayhook = sys.__displayhook__
    for example in examples:
        flags = doctest.ELLIPSIS
        for flag, is_on in example.options.items():
            flags = flags | flag if is_on else flags & ~flag
        if flags & doctest.SKIP:
            continue
        want, got = _run_example(example, source, isolated, rewrite)
        if flags & doctest.IGNORE_EXCEPTION_DETAIL and example.exc_msg:
            want, got = (text.partition(":")[0].strip().rpartition(".")[2] for text in (want, got))
        if not doctest.OutputChecker().check_output(_trimmed(want), _trimmed(got), flags):
            raise FindingError(
                source.lines[example.lineno].where,
                "the output differs from the one shown",
                detail=diff(want.splitlines(), got.splitlines(), "shown", "got"),
            )


def _trimmed(text: str) -> str:
    """Editors add and remove spaces at the end of a line, and no reader sees them."""
    return re.sub(r"[ \t]+$", "", text, flags=re.MULTILINE)


def _run_example(
    example: doctest.Example, source: Source, isolated: IsolatedModule, rewrite: Rewriter
) -> tuple[str, str]:
    text = source.text(example.lineno, example.lineno + example.source.count("\n"))
    try:
        with redirect_stdout(io.StringIO()) as printed:
            tree = ast.parse(text, source.filename)
            rewrite(tree, source)
            execute(compile_tree(ast.Interactive(tree.body), source), isolated)
    except Exception as error:
        if example.exc_msg is None:
            raise
        told = traceback.format_exception_only(error)
        # The classes of a contract live in __main__, which tracebacks leave out.
        return example.exc_msg, "".join(told[-1:] if isinstance(error, SyntaxError) else told)
    got = printed.getvalue()
    return example.want, got if got.endswith("\n") or not got else f"{got}\n"
