"""Measure the audit's time and memory beside a bare parse of the same files, and beside vulture.

Usage: python tests/benchmarks/bench_audit.py [--rounds N] [COPIES | NAME==VERSION ...]

A number gives one package that holds so many copies of networkx, without its tests.
A release is downloaded, and audited as it is. `--since` is timed after one new finding.
"""

import argparse
import importlib.util
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from audit_primer import downloaded, packages_in

NAME = re.compile(r"\bnetworkx\b")
PARSE = """\
import ast, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.py"):
    ast.parse(path.read_bytes())
"""
# As installed packages have, the tools get their bytecode, in a first round that is not counted.
ENVIRONMENT = {name: os.environ[name] for name in os.environ.keys() - {"PYTHONDONTWRITEBYTECODE"}}
COMMANDS = {
    "`ast.parse`": (["-c", PARSE], 0),
    "`docwire audit`": (["-m", "docwire", "audit"], 1),
    "`docwire audit --since`": (["-m", "docwire", "audit", "--since", "HEAD"], 1),
    "vulture": (["-m", "vulture"], 3),
}


def copy_networkx(package, copies):
    source = Path(importlib.util.find_spec("networkx").origin).parent
    files = [each.relative_to(source) for each in source.rglob("*.py")]
    for file in (each for each in files if "tests" not in each.parts):
        text = (source / file).read_text(encoding="utf-8")
        for number in range(copies):
            target = package / f"copy{number}" / file
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(NAME.sub(f"{package.name}.copy{number}", text), encoding="utf-8")
    (package / "__init__.py").touch()


def lay_out(root, size):
    """Commit a package, add one dead option to it, and return its folder."""
    if size.isdigit():
        copy_networkx(package := root / "big", int(size))
    else:
        [name] = packages_in(release := downloaded(size))
        package = shutil.copytree(release / name, root / name)
    git = ["git", "-c", "user.name=docwire", "-c", "user.email=docwire@example.com"]
    for words in (["init"], ["add", "."], ["-c", "gc.auto=0", "commit", "-m", "Add the package"]):
        subprocess.run([*git, *words], cwd=root, check=True, capture_output=True)
    (package / "added.py").write_text("def scale(value, digits=2):\n    return value + 1\n")
    return package


def measure(arguments, exit_code, package):
    """Return the CPU seconds of a command and its children, and its peak memory in GB."""
    with subprocess.Popen(
        [sys.executable, *arguments, package.name],
        cwd=package.parent,
        env=ENVIRONMENT,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    ) as process:
        errors = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) != exit_code or re.search(b"Traceback|not read", errors):
        raise SystemExit(errors.decode())
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20  # Linux counts in KB.


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("sizes", nargs="*", default=["1", "4"])
    arguments = parser.parse_args()
    print("| Lines | Command | CPU, s | Against `ast.parse` | Memory, GB |")
    for size in arguments.sizes:
        with tempfile.TemporaryDirectory() as folder:
            package = lay_out(Path(folder), size)
            lines = sum(each.read_bytes().count(b"\n") for each in package.rglob("*.py"))
            rounds = [
                [measure(*each, package) for each in COMMANDS.values()]
                for _ in range(arguments.rounds + 1)
            ]
        runs = list(zip(*rounds[1:], strict=True))
        seconds = [statistics.median(cpu for cpu, _ in each) for each in runs]
        for name, cpu, each in zip(COMMANDS, seconds, runs, strict=True):
            peak = max(memory for _, memory in each)
            print(f"| {lines:,} | {name} | {cpu:.2f} | {cpu / seconds[0]:.1f} | {peak:.2f} |")


if __name__ == "__main__":
    main()
