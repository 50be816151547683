"""`docwire audit`: find dead and lost options from the source alone."""

from __future__ import annotations

import argparse
import json
import sys
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

from docwire.commands.report import counted, print_findings, show
from docwire.findings import Finding, UsageError, did_you_mean, inert, printable
from docwire.project.freezing import freeze, without_gc
from docwire.project.settings import CatalogSettings, read_settings

if TYPE_CHECKING:  # Every command loads this module to build its parser.
    from docwire.audit import Alarm
    from docwire.audit.explain import Explanation

_LONGEST_CODE = 160
_LONGEST_NOTE = 200


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "packages",
        nargs="*",
        metavar="PACKAGE",
        help="an import name or a folder (default: the catalog's `packages`, or else this folder)",
    )
    parser.add_argument("--all", action="store_true", help="also show the possible findings")
    parser.add_argument(
        "--select",
        action="append",
        default=[],
        metavar="RULE",
        help="report only these rules (separate them with commas, or repeat the flag)",
    )
    parser.add_argument(
        "--since", metavar="REF", help="report what is new since a commit, likely or possible"
    )
    parser.add_argument(
        "--explain", metavar="NAME", help="say why an option is, or is not, reported"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: argparse.Namespace) -> int:
    """Audit the packages and print the findings. Return 1 if any is shown."""
    # The collector would scan the growing syntax trees again and again, and once more at exit.
    with without_gc():
        code = _run(arguments)
        freeze()
    return code


def _run(arguments: argparse.Namespace) -> int:
    from docwire.audit.explain import explain
    from docwire.audit.packages import select
    from docwire.audit.run import ALL_RULES, Audit, likely, merge_repeats
    from docwire.audit.since import Baseline

    folder = Path.cwd()
    root, catalog = _catalog_around(folder)
    rules, exemptions = _rules(arguments), [*catalog.ignore, *catalog.known]
    selection = select(arguments.packages or catalog.packages or ["."], folder, root)
    if catalog.exports_only:
        selection = selection._replace(exports_only=catalog.packages)
    if arguments.explain is not None:
        if arguments.since or arguments.select:
            raise UsageError("--explain looks at every rule, so it takes no --since or --select")
        explanations = explain(Audit(selection, folder, exemptions, ALL_RULES), arguments.explain)
        _print_explanations(explanations, as_json=arguments.json)
        return 0
    baseline = None if arguments.since is None else Baseline(arguments.since, selection)
    audit = Audit(selection, folder, exemptions, rules)
    report = audit.report()
    if len(report.unreadable) == len(audit.library.index.files):
        causes = (f"{path}:{line}: {reason}" for path, line, reason in report.unreadable)
        raise UsageError("\n".join(["no source could be read", *causes]))
    found = merge_repeats(
        baseline.new_findings(audit, report.alarms) if baseline else report.alarms
    )
    shown = found if arguments.all or baseline else likely(found)
    if arguments.json:
        print(json.dumps([_row(each) for each in shown], indent=2))
        for note in report.passed_over:
            print(inert(printable(note)), file=sys.stderr)
    else:
        print_findings(folder, map(_finding, shown))
        show(_summary(len(shown), len(found), report.options, arguments.since), *report.passed_over)
    return 1 if shown else 0


def _rules(arguments: argparse.Namespace) -> frozenset[str]:
    from docwire.audit.run import ALL_RULES, DEFAULT_RULES

    names = frozenset(name.strip() for each in arguments.select for name in each.split(","))
    for name in sorted(names - ALL_RULES):
        hint = did_you_mean(name, ALL_RULES) or f"; the rules are {', '.join(sorted(ALL_RULES))}"
        raise UsageError(f"--select: `{name}` is not a rule{hint}")
    return names or (DEFAULT_RULES if arguments.since is None else ALL_RULES)


def _summary(shown: int, found: int, options: int, since: str | None) -> str:
    noun = "finding" if since is None else "new finding"
    text = f"\n{counted(shown, noun)}" if shown else f"No {noun}s"
    text += f" in {counted(options, 'public option') or 'no public options'}"
    if since is not None:
        return f"{text} since {since}"
    return (
        f"{text} (--all shows {counted(found - shown, 'possible finding')})"
        if found > shown
        else text
    )


def _finding(found: Alarm) -> Finding:
    """Lay a finding out with the code at which the value is lost, the promise and the doubts."""
    level = "" if found.confidence == "likely" else f" ({found.confidence})"
    text, start, end = found.excerpt
    indent = len(text) - len(text.lstrip())
    cut = indent if start - indent < _LONGEST_CODE // 2 else start - _LONGEST_CODE // 4
    code = text[cut : cut + _LONGEST_CODE].replace("\t", " ").rstrip()
    marks = (" " * (start - cut) + "^" * (end - start))[: len(code)]
    margin = " " * len(str(found.lost_at.line))
    lines = [
        f"  {margin}--> {found.lost_at}:{start + 1}",
        f"  {found.lost_at.line} | {code}",
        f"  {margin} | {marks}",
    ]
    lines = lines if text else []  # A file that does not parse has no code to show.
    notes = [("docs", found.promise)] if found.promise else []
    notes += [(f"doubt ({name})", sentence) for name, sentence in found.doubts]
    if found.also_at:
        notes.append(
            (
                f"and at {counted(len(found.also_at), 'more place')}",
                ", ".join(map(str, found.also_at)),
            )
        )
    lines += [
        f"  {label}: {textwrap.shorten(note, _LONGEST_NOTE, placeholder=' …')}"
        for label, note in notes
    ]
    return Finding(
        found.where, f"{found.rule}{level}: {found.message}", found.fix, "\n".join(lines)
    )


def _row(found: Alarm) -> dict[str, object]:
    return {
        "rule": found.rule,
        "symbol": found.symbol,
        "member": found.member,
        "path": found.where.path,
        "line": found.where.line,
        "message": found.message,
        "confidence": found.confidence,
        "lost_at": str(found.lost_at),
        "fix": found.fix,
        "doubts": [name for name, _ in found.doubts],
        "also_at": [str(each) for each in found.also_at],
    }


def _print_explanations(explanations: list[Explanation], *, as_json: bool) -> None:
    if as_json:
        rows = [
            {
                "name": name,
                "path": where.path,
                "line": where.line,
                "usage": usage,
                "findings": [_row(each) | {"outcome": outcome} for each, outcome in findings],
            }
            for name, where, usage, findings in explanations
        ]
        print(json.dumps(rows, indent=2))
        return
    for name, where, usage, findings in explanations:
        show(f"\n{where}: `{name}`: {usage}{'' if findings else ', and no rule sees it get lost'}")
        for each, outcome in findings:
            show(f"\n{_finding(each)}", f"  outcome: {outcome}")


def _catalog_around(folder: Path) -> tuple[Path, CatalogSettings]:
    """Return the nearest project's root and catalog settings. The audit reads no mkdocs.yml."""
    for root in (folder, *folder.parents):
        if settings := read_settings(root):
            return root, settings.catalog or CatalogSettings()
    return folder, CatalogSettings()
