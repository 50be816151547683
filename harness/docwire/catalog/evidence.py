"""A verdict as a table shows it: its link to the example, and the statement that proves it."""

import os
import posixpath
import textwrap
from collections.abc import Sequence
from urllib.parse import quote

from docwire.catalog import markup
from docwire.catalog.advice import describe_failure
from docwire.catalog.model import Claim
from docwire.pages.line_ids import LINK_TITLE
from docwire.pages.model import Page
from docwire.project.layout import Project

_LONGEST_STATEMENT = 140


class Linker:
    """Writes the links from generated tables to the project's pages."""

    def __init__(self, project: Project, pages: Sequence[Page]) -> None:
        self.project, self._pages = project, pages

    def verdict(self, claim: Claim, page: str) -> str:
        """Return a verdict that links from `page` to its evidence."""
        project, label = self.project, claim.label
        if not claim.link:
            return label
        if claim.is_from_test:
            return f"{label} in {markup.code(claim.link)}"
        target, anchor = claim.link, ""
        if "#" in target and not os.path.isfile(project.root / target):  # A name may hold a `#`.
            target, _, anchor = target.rpartition("#")
        is_off_site = project.is_published(page) and not project.is_published(target)
        if is_off_site or "\\udc" in target:  # No link reaches a name that is not UTF-8.
            return f"{label} in {markup.code(claim.link)}"
        # The anchor is the section's, which GitHub has too. The extension goes by the title.
        block = claim.contract.html_id if claim.contract and self._has_ids(page) else ""
        title = f' "{LINK_TITLE}{block}"' if block and block != anchor else ""
        return f"[{label}]({relative_url(target, page)}{'#' * bool(anchor)}{quote(anchor)}{title})"

    def _has_ids(self, page: str) -> bool:
        """Whether a page is on a site that gives contracts ids."""
        site = self.project.site
        marks = site and site.extensions.get("docwire", {}).get("marks")
        return bool(marks) and self.project.is_published(page)


def relative_url(target: str, page: str) -> str:
    """Return the address by which a page refers to another file of the project."""
    return quote(posixpath.relpath(target, posixpath.dirname(page) or "."))


def proof(claim: Claim, name: str = "it") -> str:
    """Return a sentence that says what fails without a proven member, and how."""
    if not claim.is_proven:
        return ""
    statement = textwrap.shorten(claim.statement, _LONGEST_STATEMENT, placeholder=" …")
    subject = markup.code(statement) or ("the test" if claim.is_from_test else "the example")
    return f"Without {name}, {subject} {markup.text(describe_failure(claim))}."
