"""`docwire audit`: find dead options from the source alone."""

import argparse
import gc
import json
import sys
from pathlib import Path

from docwire.commands.report import counted, print_findings
from docwire.findings import Finding, UsageError, inert, printable
from docwire.project.settings import CatalogSettings, read_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "packages",
        nargs="*",
        metavar="PACKAGE",
        help="an import name or a folder (default: the catalog's `packages`, or else this folder)",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: argparse.Namespace) -> int:
    """Audit the packages and print the findings. Return 1 if there are any."""
    from docwire.audit import audit  # Every command loads this module to build its parser.

    folder = Path.cwd()
    root, catalog = _catalog_around(folder)
    packages = arguments.packages or catalog.packages or ["."]
    # The collector would scan the growing syntax trees again and again, and once more at exit.
    gc.disable()
    report = audit(packages, folder, [*catalog.ignore, *catalog.known], root)
    gc.freeze()
    gc.enable()
    for path, line, reason in report.unreadable:
        warning = f"{path}:{line}: not read, because it does not parse: {reason}"
        print(inert(printable(warning)), file=sys.stderr)
    if report.unreadable and not report.options:
        raise UsageError("no options were found in the files that could be read")
    if arguments.json:
        rows = [
            {
                "rule": each.rule,
                "symbol": each.symbol,
                "member": each.member,
                "path": each.where.path,
                "line": each.where.line,
                "message": each.message,
            }
            for each in report.alarms
        ]
        print(json.dumps(rows, indent=2))
    else:
        findings = (Finding(a.where, f"{a.rule}: {a.message}", a.fix) for a in report.alarms)
        found = counted(print_findings(folder, findings), "finding")
        options = counted(report.options, "public option") or "no public options"
        print(f"\n{found} in {options}" if found else f"No findings in {options}")
    return 1 if report.alarms else 0


def _catalog_around(folder: Path) -> tuple[Path, CatalogSettings]:
    """Return the nearest project's root and catalog settings. The audit reads no mkdocs.yml."""
    for root in (folder, *folder.parents):
        if settings := read_settings(root):
            return root, settings.catalog or CatalogSettings()
    return folder, CatalogSettings()
