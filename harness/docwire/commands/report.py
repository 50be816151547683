"""Print findings for a person and, on GitHub Actions, as annotations too."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from docwire.findings import Finding


def print_findings(
    root: Path, findings: Iterable[Finding], *, shown: Sequence[Finding] = ()
) -> int:
    """Print findings and return their number. pytest has printed those in `shown`."""
    ordered = sorted(set(findings))
    for finding in ordered:
        print(f"\n{finding}")
    if os.environ.get("GITHUB_ACTIONS") == "true":
        workspace = os.environ.get("GITHUB_WORKSPACE", root)
        for finding in (*shown, *ordered):
            file = os.path.relpath(root / finding.where.path, workspace)
            file = _escaped(file).replace(":", "%3A").replace(",", "%2C")
            message = _escaped("\n".join(filter(None, (finding.cause, finding.fix))))
            print(f"::error file={file},line={finding.where.line}::{message}")
    return len(ordered)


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
