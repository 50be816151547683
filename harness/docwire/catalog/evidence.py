"""A verdict as a table shows it: its link to the example, and the statement that proves it."""

import os
import posixpath
import re
import textwrap
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from docwire.catalog import markup
from docwire.catalog.advice import describe_failure, describe_injection
from docwire.catalog.model import Claim
from docwire.measure.evidence import Detail
from docwire.pages.line_ids import LINK_TITLE, line_ids
from docwire.pages.model import Contract, Page
from docwire.project.layout import Project

_LONGEST_STATEMENT = 140
_PROMPT = re.compile(r"^\s*(?:>>>|\.\.\.)(?= |$)")


class Linker:
    """Writes the links from generated tables to the project's pages."""

    def __init__(self, project: Project, pages: Sequence[Page]) -> None:
        self.project = project
        self._groups = {each.id: group for x in pages for group in x.groups for each in group}

    def verdict(self, claim: Claim, page: str) -> str:
        """Return a verdict that links from `page` to its evidence."""
        if not claim.link:
            return claim.label
        _, html_id = self._place(claim)
        link = "" if claim.is_from_test else self._link(claim.label, claim.link, html_id, page)
        return link or f"{claim.label} in {markup.code(claim.link)}"

    def proof(self, claim: Claim, page: str, name: str = "it") -> str:
        """Return a sentence that says what fails without a proven member, and how."""
        if not claim.is_proven:
            return ""
        statement = textwrap.shorten(claim.statement, _LONGEST_STATEMENT, placeholder=" …")
        subject = markup.code(statement) or ("the test" if claim.is_from_test else "the example")
        failure = markup.text(describe_failure(claim.statement, claim.error))
        sentence = f"Without {name}, {subject} {failure}"
        holder, _ = self._place(claim)
        if claim.contract and holder and holder.id != claim.contract.id:
            link = self._link("a later example", claim.link, claim.contract.html_id, page)
            sentence += f" when {link or 'a later example'} runs it"
        return f"{sentence}."

    def _place(self, claim: Claim) -> tuple[Contract | None, str]:
        """Return the contract that shows a proof's statement, and the id that is best to link to.

        The statement may be in a function that an earlier contract of the group defines.
        """
        if claim.contract is None:
            return None, ""
        own = claim.contract
        group = self._groups.get(own.id, (own,))
        for contract in group[[each.id for each in group].index(own.id) :: -1]:
            if starts := list(_starts(claim.statement, contract)):
                if not contract.html_id:
                    return contract, own.html_id
                if len(starts) > 1:  # It is not known which of them failed.
                    return contract, contract.html_id
                ids = line_ids(contract.html_id, (line.text for line in contract.code))
                return contract, ids[starts[0]]
        return None, own.html_id

    def _link(self, text: str, link: str, html_id: str, page: str) -> str:
        """Return a link from `page` to a contract, or nothing if no link can reach it."""
        project, target, anchor = self.project, link, ""
        if "#" in target and not os.path.isfile(project.root / target):  # A name may hold a `#`.
            target, _, anchor = target.rpartition("#")
        is_off_site = project.is_published(page) and not project.is_published(target)
        if is_off_site or "\\udc" in target:  # No link reaches a name that is not UTF-8.
            return ""
        # The anchor is the section's, which GitHub has too. The extension goes by the title.
        has_ids = project.site and project.site.extensions.get("docwire", {}).get("marks")
        is_finer = has_ids and project.is_published(page) and html_id not in ("", anchor)
        title = f' "{LINK_TITLE}{html_id}"' if is_finer else ""
        fragment = f"#{quote(anchor)}" if anchor else ""
        return f"[{text}]({relative_url(target, page)}{fragment}{title})"


def remarks(claim: Claim) -> str:
    """Return sentences on the value that was injected, and on what the audit has found."""
    sentences = []
    if injection := claim.injection:
        statement = textwrap.shorten(injection.statement, _LONGEST_STATEMENT, placeholder=" …")
        plain = injection._replace(statement=statement, error=markup.text(injection.error))
        clause = describe_injection(plain, markup.code)
        sentences.append(f"{clause[0].upper()}{clause[1:]}.")
    if claim.detail is Detail.IGNORED and not claim.link:
        sentences.append("The audit finds no use of it in the source.")
    if rules := claim.listed_findings:
        sentences.append(f"The audit reports {', '.join(map(markup.code, rules))}.")
    return " ".join(sentences)


def relative_url(target: str, page: str) -> str:
    """Return the address by which a page refers to another file of the project."""
    return quote(posixpath.relpath(target, posixpath.dirname(page) or "."))


def _starts(statement: str, contract: Contract) -> Iterator[int]:
    """Yield the index of each line of a contract at which a statement begins."""
    if not statement:
        return
    *wanted, last = (text.strip() for text in statement.split("\n"))
    texts = [_PROMPT.sub("", line.text).strip() for line in contract.code]
    ending = re.compile(rf"{re.escape(last)}\s*(?:[#;]|$)")
    for start in range(len(texts) - len(wanted)):
        stop = start + len(wanted)
        if texts[start:stop] == wanted and ending.match(texts[stop]):
            yield start
