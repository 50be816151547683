"""Time the audit of networkx beside a bare parse of its files, and beside vulture.

Usage: python tests/benchmarks/bench_audit.py [COPIES ...]

A larger input is one package that holds several copies of networkx, without its tests.
"""

import importlib.util
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROUNDS = 5
NAME = re.compile(r"\bnetworkx\b")
PARSE = """\
import ast, pathlib
for path in pathlib.Path("big").rglob("*.py"):
    ast.parse(path.read_bytes())
"""
# As installed packages have, the tools get their bytecode, in a first round that is not counted.
ENVIRONMENT = {name: os.environ[name] for name in os.environ.keys() - {"PYTHONDONTWRITEBYTECODE"}}
COMMANDS = {
    "`ast.parse`": (["-c", PARSE], 0),
    "`docwire audit`": (["-m", "docwire", "audit", "big"], 1),
    "vulture": (["-m", "vulture", "big"], 3),
}


def lay_out(root, copies):
    """Write the package, and return its number of lines."""
    source = Path(importlib.util.find_spec("networkx").origin).parent
    files = [each.relative_to(source) for each in source.rglob("*.py")]
    lines = 0
    for file in (each for each in files if "tests" not in each.parts):
        text = (source / file).read_text(encoding="utf-8")
        for number in range(copies):
            target = root / f"big/copy{number}" / file
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(NAME.sub(f"big.copy{number}", text), encoding="utf-8")
            lines += text.count("\n")
    (root / "big/__init__.py").touch()
    return lines


def cpu_seconds(arguments, exit_code, root):
    def used():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    done = subprocess.run(
        [sys.executable, *arguments], cwd=root, env=ENVIRONMENT, capture_output=True
    )
    if done.returncode != exit_code or b"Traceback" in done.stderr or b"not read" in done.stderr:
        raise SystemExit(done.stderr.decode())
    return used() - before


def main(sizes):
    print("| Lines | Command | CPU, s | Against `ast.parse` |")
    for copies in sizes:
        with tempfile.TemporaryDirectory() as folder:
            lines = lay_out(Path(folder), copies)
            rounds = [
                [cpu_seconds(*each, folder) for each in COMMANDS.values()]
                for _ in range(ROUNDS + 1)
            ]
        medians = [statistics.median(each) for each in zip(*rounds[1:], strict=True)]
        for name, seconds in zip(COMMANDS, medians, strict=True):
            print(f"| {lines:,} | {name} | {seconds:.2f} | {seconds / medians[0]:.1f} |")


if __name__ == "__main__":
    main([int(each) for each in sys.argv[1:]] or [1, 4])
