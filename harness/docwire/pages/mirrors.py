"""Mirrors, which are fences that must equal a file."""

import os
from collections.abc import Sequence

from docwire.findings import Finding, FindingError, diff
from docwire.pages.blocks import Fence
from docwire.pages.includes import inside_project
from docwire.pages.lines import Line, read_lines
from docwire.project.layout import Project


def read_mirrored(project: Project, path: str, comment: Line) -> list[Line]:
    """Return the lines of a mirrored file, without the blank ones at its end."""
    file = inside_project(project, project.root / path, comment, f"the mirrored file `{path}`")
    if not os.path.isfile(file):
        cause = f"the mirrored file `{path}` does not exist"
        raise FindingError(comment.where, cause, "give its path from the project's root")
    lines = read_lines(project.root, project.relative(file))
    return lines[: len(_comparable(lines))]


def staleness(fence: Fence, path: str, lines: Sequence[Line]) -> Finding | None:
    """Return how a fence differs from its file, if it does."""
    shown, wanted = _comparable(fence.body), _comparable(lines)
    if shown == wanted:
        return None
    where = fence.lines[0].where
    return Finding(
        where,
        f"this mirror differs from {path}",
        "run `docwire update`",
        diff(shown, wanted, where.path, path),
    )


def _comparable(lines: Sequence[Line]) -> list[str]:
    texts = [line.text.rstrip() for line in lines]
    while texts and not texts[-1]:
        texts.pop()
    return texts
