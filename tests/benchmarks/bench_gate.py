"""Time the gate on released libraries: the first `update`, a `check`, and `check --changed`.

Usage: python tests/benchmarks/bench_gate.py [NAME ...]

It downloads each release from PyPI, and prints CPU time as a multiple of that of the tests.
"""

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

from bench_libraries import RELEASES, timed, unpacked

CATALOG = '\n[tool.docwire.catalog]\ndata = "status.json"\npackages = ["{}"]\ntests = ["tests"]\n'


def main(names):
    print("| Library | Its tests, CPU s | First `update` | `check` | `--changed` | Verdicts |")
    for name in names or RELEASES:
        with tempfile.TemporaryDirectory() as folder:
            source, path = unpacked(Path(folder), name)
            with (source / "pyproject.toml").open("a") as settings:
                settings.write(CATALOG.format(name))
            timed(source, "pytest", "tests", path=path)  # This fills the bytecode caches.
            suite, _ = timed(source, "pytest", "tests", path=path)
            commands = (["update"], ["check"], ["check", "--changed"])
            times = [timed(source, "docwire", *each, path=path)[0] for each in commands]
            symbols = json.loads((source / "status.json").read_text())["symbols"].values()
        members = [each for symbol in symbols for each in symbol["members"].values()]
        verdicts = Counter("injected" if "injected" in x else x["detail"] for x in members)
        ratios = " | ".join(f"{each / suite:.1f}" for each in times)
        print(f"| {name} | {suite:.1f} | {ratios} | {dict(verdicts)} |")


if __name__ == "__main__":
    main(sys.argv[1:])
