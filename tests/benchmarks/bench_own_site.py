"""Time a full check of our own site, and then `--changed` after an edit to each page in turn.

Usage: python tests/benchmarks/bench_own_site.py

It works on a copy. Each edit adds a line to the page's first contract.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
OPENING = "\n```python {.contract}\n"


def check(root, *flags):
    environment = {
        name: os.environ[name] for name in os.environ.keys() - {"PYTHONDONTWRITEBYTECODE"}
    }
    began = time.perf_counter()
    command = [sys.executable, "-m", "docwire", "check", *flags]
    subprocess.run(command, cwd=root, env=environment, capture_output=True, check=True)
    return time.perf_counter() - began


def main():
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "copy")
        shutil.copytree(ROOT, root, ignore=shutil.ignore_patterns(".*", "site"))
        full = statistics.median(check(root) for _ in range(3))
        times = {"prose": []}
        for page in sorted(root.glob("docs/agents/**/*.md")):
            if OPENING in (text := page.read_text()):
                page.write_text(f"{text}\nOne more sentence.\n")
                times["prose"].append(check(root, "--changed"))
                page.write_text(text.replace(OPENING, f"{OPENING}edited = True\n", 1))
                times.setdefault("a contract", []).append(check(root, "--changed"))
    print(f"| Run | Median, s | Worst, s |\n| Full check | {full:.1f} | |")
    for kind, seconds in times.items():
        print(
            f"| --changed, after an edit to {kind} | {statistics.median(seconds):.1f} | {max(seconds):.1f} |"
        )


if __name__ == "__main__":
    main()
