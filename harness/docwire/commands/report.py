"""Print findings for a person and, on GitHub Actions, as annotations too."""

import html
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from docwire.findings import Finding, inert, is_github_actions, printable, shortened

_MOST_ANNOTATIONS = 10
"""GitHub shows this many errors for a step, and drops the rest."""
_LARGEST_SUMMARY = 200_000
"""In characters. GitHub refuses a step's summary of more than 1 MiB."""


def print_findings(
    root: Path,
    findings: Iterable[Finding],
    *,
    shown: Sequence[Finding] = (),
    regressions: Sequence[Finding] = (),
) -> int:
    """Print findings and return their number. pytest has printed those in `shown`.

    Regressions matter most, so they are printed last, and are the first to be annotated.
    """
    ordered = sorted(set(findings))
    for finding in (*ordered, *regressions):
        show(f"\n{finding}")
    if is_github_actions():
        annotate(root, [*regressions, *shown, *ordered])
    return len(ordered)


def show(*texts: str) -> None:
    """Print texts that may hold a user's words, one to a line."""
    print(*(inert(printable(text)) for text in texts), sep="\n")


def annotate(root: Path, findings: Sequence[Finding]) -> None:
    """Give GitHub an annotation for each finding that it will show, and list the rest."""
    workspace = os.environ.get("GITHUB_WORKSPACE", root)
    for finding in findings[:_MOST_ANNOTATIONS]:
        file = os.path.relpath(root / finding.where.path, workspace)
        file = _escaped(file).replace(":", "%3A").replace(",", "%2C")
        message = _escaped(shortened("\n".join(filter(None, (finding.cause, finding.fix)))))
        print(printable(f"::error file={file},line={finding.where.line}::{message}"))
    rest, summary = findings[_MOST_ANNOTATIONS:], os.environ.get("GITHUB_STEP_SUMMARY")
    if rest and summary:
        with suppress(OSError), open(summary, "a", encoding="utf-8") as stream:
            stream.write(_summary(rest))


def _summary(findings: Sequence[Finding]) -> str:
    """List findings in a `<pre>` element, where their text is not read as Markdown."""
    lines = (html.escape(" ".join(f"{x.where}: {x.cause}".split())[:500]) for x in findings)
    listing = printable("\n".join(lines))
    if len(listing) > _LARGEST_SUMMARY:
        listing = listing[:_LARGEST_SUMMARY].rpartition("\n")[0] + "\nThe step's log has the rest."
    title = f"docwire: {counted(len(findings), 'more finding')}, which GitHub does not annotate"
    return f"\n### {title}\n\n<pre>\n{listing}\n</pre>\n"


def counted(number: int, noun: str) -> str:
    """Return "1 finding", "2 findings" or, for none, nothing."""
    return f"{number} {noun}{'s' * (number > 1)}" if number else ""


@contextmanager
def stdout_to_stderr() -> Iterator[None]:
    """Keep standard output clear, even of what a conftest.py or a subprocess writes."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
