"""`docwire update --add-output`: find the `#>` comments that would be true on every run."""

import os
import re
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from docwire.commands.documents import Documents
from docwire.commands.report import stdout_to_stderr
from docwire.contracts.output_fixes import OutputFix
from docwire.pages.model import Contract
from docwire.plugin import PROPOSE_OUTPUT
from docwire.plugin.arguments import PytestOptions
from docwire.sessions.contracts import run_contracts
from docwire.sessions.outcomes import Outcome, State

_RUNS = 4
_RUNS_WITH_SETS = 10
"""Two strings in a set come out in the same order under half of all hash seeds."""
_MOST_LINES = 100
_MOST_CHARACTERS = 10_000
_BUILDS_A_SET = re.compile(r"set\(|(?<![\w\"'])\{[^{}:]+(?:,|\bfor\b)[^{}:]+\}")
_ADDRESS = re.compile(r"\bat 0x[0-9a-fA-F]{6,}")
_DIFFERS = "its output differs between runs"


@dataclass
class NewOutput:
    """The comments to add, and why each other block that prints gets none."""

    fixes: dict[Contract, tuple[OutputFix, ...]] = field(default_factory=dict)
    skipped: dict[Contract, str] = field(default_factory=dict)

    def skip(self, contract: Contract, reason: str) -> None:
        """Leave a block without comments."""
        self.fixes.pop(contract, None)
        self.skipped[contract] = reason


def find_new_output(documents: Documents, options: PytestOptions) -> NewOutput:
    """Run the blocks that show no output several times, each time under another hash seed."""
    options = replace(options, arguments=[*options.arguments, PROPOSE_OUTPUT])
    result = NewOutput()
    first = _run(documents, documents.contracts, options, seed=1)
    for contract, outcome in first.items():
        if outcome.state is not State.PASSED:
            continue
        if outcome.output_varies:
            result.skip(contract, "its output differs between its fixtures' parameters")
        elif reason := _objection(outcome.fixes, documents.project.root):
            result.skip(contract, reason)
        elif outcome.fixes:
            result.fixes[contract] = outcome.fixes
    for seed in range(2, _RUNS_WITH_SETS + 1):
        due = [each for each in result.fixes if seed <= _RUNS or _may_print_a_set(each, result)]
        again = _run(documents, due, options, seed)
        for contract in due:
            if again.get(contract) != first[contract]:
                result.skip(contract, _DIFFERS)
    return result


def _run(
    documents: Documents, contracts: Sequence[Contract], options: PytestOptions, seed: int
) -> dict[Contract, Outcome]:
    paths = {contract.page for contract in contracts}
    pages = [page for page in documents.pages if page.path in paths]
    with _hash_seed(seed), stdout_to_stderr():
        outcomes = run_contracts(documents.project, pages, options).outcomes
    return {each: outcomes[each.id] for each in contracts if each.id in outcomes}


@contextmanager
def _hash_seed(seed: int) -> Iterator[None]:
    earlier = os.environ.get("PYTHONHASHSEED")
    os.environ["PYTHONHASHSEED"] = str(seed)
    try:
        yield
    finally:
        os.environ.pop("PYTHONHASHSEED")
        os.environ.update({"PYTHONHASHSEED": earlier} if earlier is not None else {})


def _added(fixes: Sequence[OutputFix]) -> list[str]:
    return [text for fix in fixes for text in fix.texts[1:]]


def _objection(fixes: Sequence[OutputFix], root: Path) -> str:
    """Return why output should not be written although it may be the same in the next run."""
    lines = _added(fixes)
    text = "\n".join(lines)
    if len(lines) > _MOST_LINES or len(text) > _MOST_CHARACTERS:
        return f"it prints more than {_MOST_LINES} lines or {_MOST_CHARACTERS:,} characters"
    if _ADDRESS.search(text):
        return "it prints a memory address"
    folders = (str(root), str(Path.home()), tempfile.gettempdir())
    if any(len(folder) > 1 and f"{folder}{os.sep}" in f"{text}{os.sep}" for folder in folders):
        return "it prints a path on this machine"
    for now in (time.localtime(), time.gmtime()):
        dates = [time.strftime(form, now) for form in ("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y")]
        if any(date in text for date in (*dates, ", ".join(map(str, now[:3])))):
            return "it prints today's date"
    return ""


def _may_print_a_set(contract: Contract, result: NewOutput) -> bool:
    texts = [*(line.text for line in contract.code), *_added(result.fixes[contract])]
    return bool(_BUILDS_A_SET.search(" ".join(texts)))
