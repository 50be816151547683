"""Measure what confinement costs: on click with its tests, and beside a large ignored folder.

Usage: python tests/benchmarks/bench_confinement.py [ROUNDS]

The run without confinement patches it out of the workers, in a throwaway copy of click's release.
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from bench_libraries import timed, unpacked

UNCONFINED = """
import os, sys

if "readline" in sys.orig_argv[-1]:  # This is one of execnet's workers.
    from docwire.measure.confinement import guard, kernel, project_copy

    def no_copy(self, root, folder, *_):
        os.mkdir(folder)
        self.folder, self.root, self._real_root = folder, root, root

    project_copy.ProjectCopy.__init__ = no_copy
    guard.Guard.install = lambda self: None
    kernel.restrict = lambda *_: kernel.KernelLimits(True, None, True)
"""
GIGABYTES = 2


def on_click(folder, rounds):
    source, installed = unpacked(folder, "click")
    (folder / "patch").mkdir()
    (folder / "patch/sitecustomize.py").write_text(UNCONFINED)
    paths = {"confined": installed, "unconfined": f"{installed}{os.pathsep}{folder / 'patch'}"}
    timed(source, "pytest", "tests", path=installed)  # This fills the bytecode caches.
    status = ["docwire", "status", "--package", "click", "--tests", "tests"]
    seconds = {name: [] for name in paths}
    for _ in range(rounds):
        for name, path in paths.items():
            seconds[name].append(timed(source, *status, path=path)[0])
    confined, unconfined = map(statistics.median, seconds.values())
    print(
        f"click, CPU s: {confined:.1f} confined, {unconfined:.1f} not, {confined / unconfined:.2f}"
    )


def beside_bulk(root, rounds):
    (root / "tests").mkdir(parents=True)
    (root / "lib.py").write_text("def f(x=0):\n    return x\n")
    (root / "tests/test_lib.py").write_text("import lib\ndef test_it():\n    assert lib.f(x=1)\n")

    def wall_seconds():
        began = time.monotonic()
        timed(root, "docwire", "status", "--package", "lib", "--tests", "tests")
        return time.monotonic() - began

    print(
        f"A small project, wall s: {statistics.median(wall_seconds() for _ in range(rounds)):.2f}"
    )
    for count in (20, 100_000):
        with tempfile.TemporaryDirectory(dir=root) as bulk:
            content = os.urandom(GIGABYTES * 10**9 // count)
            for number in range(count):
                (part := Path(bulk, str(number // 500))).mkdir(exist_ok=True)
                (part / str(number)).write_bytes(content)
            seconds = statistics.median(wall_seconds() for _ in range(rounds))
        print(f"With {GIGABYTES} GB in {count:,} files, wall s: {seconds:.2f}")


if __name__ == "__main__":
    rounds = int(sys.argv[1]) if sys.argv[1:] else 3
    with tempfile.TemporaryDirectory() as folder:
        on_click(Path(folder), rounds)
        beside_bulk(Path(folder, "small"), rounds)
