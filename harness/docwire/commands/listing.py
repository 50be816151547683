"""`docwire list`."""

import json
from collections.abc import Sequence
from pathlib import Path

from docwire.commands.report import print_findings, show, stdout_to_stderr
from docwire.pages.reader import read_page
from docwire.project.layout import Project

_EXCERPT = 60


def list_blocks(project: Project, named: Sequence[Path], *, everything: bool, as_json: bool) -> int:
    """Print the contracts with their ids, or every fence. Nothing is run."""
    paths = project.named_paths(named) if named else project.page_paths()
    pages = [read_page(project, path) for path in paths]
    entries = [
        {
            "path": fence.lines[0].path,
            "line": fence.lines[0].number,
            "language": language,
            "code": "".join(f"{line.text}\n" for line in fence.body),
            "contract": is_contract,
            "id": ids.get(fence.lines[0].where),
        }
        for page in pages
        for ids in [{contract.where: contract.id for contract in page.contracts}]
        for fence, language, is_contract in page.listings
        if is_contract or everything
    ]
    if as_json:
        print(json.dumps(entries, indent=2))
    for entry in () if as_json else entries:
        kind = str(entry["language"] or "text")
        kind += " contract" if everything and entry["contract"] else ""
        excerpt = str(entry["code"]).strip().partition("\n")[0][:_EXCERPT]
        name = f"  ({entry['id']})" if entry["id"] else ""
        show(f"{entry['path']}:{entry['line']}: {kind}: {excerpt}{name}")
    with stdout_to_stderr():
        number = print_findings(project.root, (each for page in pages for each in page.findings))
    # `--all` is for looking at docs that are not in order yet.
    return 1 if number and not everything else 0
