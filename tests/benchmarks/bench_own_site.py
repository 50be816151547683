"""Time a plain `pytest docs`, a full check of our own site, and `--changed` after some edits.

Usage: python tests/benchmarks/bench_own_site.py

It works on a copy of the project.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGE = "docs/agents/roles/resilience.md"
OPENING = "\n```python {.contract}\n"


def timed(root, *words):
    path = os.pathsep.join(str(root / each) for each in ("harness", "snippets"))
    environment = dict(os.environ, PYTHONPATH=path, PYTHONDONTWRITEBYTECODE="")
    began = time.perf_counter()
    command = [sys.executable, "-m", *words]
    done = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)
    return time.perf_counter() - began


def edit(file, pattern, replacement):
    text, count = re.subn(pattern, replacement, file.read_text(), count=1)
    if not count:
        raise SystemExit(f"{file} has no {pattern!r}")
    file.write_text(text)


def main():
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "copy")
        shutil.copytree(ROOT, root, ignore=shutil.ignore_patterns(".*", "site"))
        library = next(
            x for x in root.glob("snippets/**/*.py") if "class RateLimit(" in x.read_text()
        )
        timed(root, "pytest", PAGE)  # This fills the bytecode caches.
        times = {"`pytest docs`": timed(root, "pytest", "docs")}
        full = times["`docwire check`"] = timed(root, "docwire", "check")
        edits = {
            "prose": (root / PAGE, r"\Z", "\nOne more sentence.\n"),
            "a contract": (root / PAGE, re.escape(OPENING), f"{OPENING}edited = True\n"),
            "a function of `RateLimit`": (
                library,
                r"(?s)(class RateLimit\(.*?\n( {8,}))(?=if |return )",
                r"\1edited = True\n\2",
            ),
        }
        for kind, (file, pattern, replacement) in edits.items():
            edit(file, pattern, replacement)
            times[f"`--changed`, after an edit to {kind}"] = timed(
                root, "docwire", "check", "--changed"
            )
    print("| Run | Wall, s | Against `pytest docs` | Against a full check |")
    for name, seconds in times.items():
        print(
            f"| {name} | {seconds:.1f} | {seconds / times['`pytest docs`']:.2f} | {seconds / full:.2f} |"
        )


if __name__ == "__main__":
    main()
