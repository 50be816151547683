"""Parse the command line, and turn whatever ends a command into its exit code."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from docwire.commands import audit
from docwire.findings import FindingError, UsageError, inert
from docwire.project.layout import Project

_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run `docwire`."""
    words = list(sys.argv[1:] if argv is None else argv)
    split = words.index("--") if "--" in words else len(words)
    parser = _parser()
    arguments = parser.parse_args(words[:split])
    if words[split + 1 :] and "jobs" not in arguments:
        parser.error(f"`{arguments.command}` does not run pytest, so it takes nothing after --")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A character that the terminal cannot show is escaped, so that the report is still printed.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        return _dispatch(arguments, words[split + 1 :])
    except UsageError as error:
        print(inert(f"docwire: {error}"), file=sys.stderr)
        return 2
    except FindingError as error:
        print(inert(str(error)), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("docwire: interrupted", file=sys.stderr)
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Or Python's last flush would fail too.
        return 1


def _dispatch(arguments: argparse.Namespace, for_pytest: list[str]) -> int:
    """Import a command only when it is run: `list` and `init` have no need of pytest."""
    if arguments.command == "init":
        from docwire.commands.init import init

        return init(Path.cwd())
    if arguments.command == "audit":
        return audit.run(arguments)
    project = Project.around(Path.cwd())
    if arguments.command == "list":
        from docwire.commands.listing import list_blocks

        return list_blocks(
            project, arguments.paths, everything=arguments.all, as_json=arguments.json
        )
    from docwire.commands import check, status, update
    from docwire.plugin.arguments import PytestOptions

    options = PytestOptions(arguments.jobs, for_pytest)
    if arguments.command == "check":
        return check.check(project, arguments.paths, options, changed=arguments.changed)
    if arguments.command == "update":
        return update.update(
            project, options, add_output=arguments.add_output, accept=arguments.accept
        )
    return status.status(
        project,
        options,
        as_json=arguments.json,
        names=arguments.names,
        packages=arguments.packages,
        tests=arguments.tests,
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="docwire",
        description="Run the contracts in your docs, and measure which options have an effect.",
        epilog="The exit code is 0 with no finding, 1 with a finding, and 2 for wrong usage.",
    )
    parser.add_argument(
        "--version", action="version", version=f"docwire {metadata.version('docwire')}"
    )
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str, *, runs_pytest: bool = False) -> argparse.ArgumentParser:
        epilog = "Arguments after -- go to pytest." if runs_pytest else None
        added = commands.add_parser(name, help=summary, description=summary, epilog=epilog)
        if runs_pytest:
            added.add_argument(
                "-j",
                "--jobs",
                type=_positive,
                metavar="N",
                help="workers (default: one a core, up to 8)",
            )
        return added

    check = command("check", "run the contracts, measure, and report drift", runs_pytest=True)
    check.add_argument("--changed", action="store_true", help="repeat only what may have changed")
    update = command(
        "update", "rewrite the catalog, member tables, mirrors and #> output", runs_pytest=True
    )
    update.add_argument(
        "--add-output", action="store_true", help="also write #> lines under prints that have none"
    )
    update.add_argument(
        "--accept", action="store_true", help="write the catalog even if options have regressed"
    )
    status = command("status", "measure and print the catalog", runs_pytest=True)
    status.add_argument(
        "names", nargs="*", metavar="NAME", help="only these modules, symbols or options"
    )
    status.add_argument(
        "--package",
        action="append",
        default=[],
        dest="packages",
        metavar="P",
        help="measure this package's public API (repeatable)",
    )
    status.add_argument(
        "--tests",
        action="append",
        default=[],
        metavar="PATH",
        help="use these pytest tests as evidence too (repeatable)",
    )
    listing = command("list", "print the contracts without running them")
    listing.add_argument("--all", action="store_true", help="every fence, tagged or not")
    command("init", "find the library and its tests, and write the configuration")
    audit.add_arguments(command("audit", "find dead options from the source alone"))
    for each in (check, listing):
        each.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="only these pages")
    for each in (status, listing):
        each.add_argument("--json", action="store_true", help="print JSON")
    return parser


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"must be a whole number above zero, not {text!r}")
    return int(text)
