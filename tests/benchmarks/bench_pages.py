"""Time docwire beside Sybil on generated pages of ten small blocks.

Usage: python tests/benchmarks/bench_pages.py [PAGES ...]
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 5
BLOCK = """\
## Step {n}

This paragraph explains step {n}, with *emphasis*, `code` and a [link](other.md), as prose does.

```python{tag}
values = [{n}, {page}, 3]
total = sum(values)
assert int(total) == {n} + {page} + 3
```

"""
SYBIL = """\
from sybil import Sybil
from sybil.parsers.markdown import PythonCodeBlockParser

pytest_collect_file = Sybil([PythonCodeBlockParser()], patterns=["*.md"]).pytest()
"""
# As installed packages have, both tools get their bytecode, in a first round that is not counted.
ENVIRONMENT = {name: os.environ[name] for name in os.environ.keys() - {"PYTHONDONTWRITEBYTECODE"}}
PYTEST = [sys.executable, "-m", "pytest", "-q"]
COMMANDS = {
    "Sybil": [*PYTEST, "-p", "no:docwire"],
    "pytest": PYTEST,
    "docwire check": [sys.executable, "-m", "docwire", "check"],
}


def lay_out(root, pages, tool):
    (root / "docs").mkdir(parents=True)
    (root / "pyproject.toml").write_text("" if tool == "Sybil" else "[tool.docwire]\n")
    if tool == "Sybil":
        (root / "conftest.py").write_text(SYBIL)
    tag = "" if tool == "Sybil" else " {.contract}"
    for page in range(pages):
        blocks = (BLOCK.format(n=n, page=page, tag=tag) for n in range(10))
        (root / f"docs/page{page}.md").write_text(f"# Page {page}\n\n{''.join(blocks)}")


def run(command, root, blocks):
    """Return wall seconds, CPU seconds, and the megabytes of the largest process."""
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=root, env=ENVIRONMENT, stdout=output, stderr=subprocess.STDOUT
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        output.seek(0)
        if f"{blocks} passed" not in (said := output.read()) or status:
            raise SystemExit(f"{command} failed:\n{said[-2000:]}")
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main(sizes):
    print("| Blocks | Tool | Wall, s | Against Sybil | CPU, s | Largest process, MB |")
    for pages in sizes:
        with tempfile.TemporaryDirectory() as folder:
            runs = {tool: [] for tool in COMMANDS}
            for tool in COMMANDS:
                lay_out(Path(folder, tool), pages, tool)
            # In turns, so that a busy moment of the machine falls on all alike.
            for _ in range(1 + ROUNDS):
                for tool, command in COMMANDS.items():
                    runs[tool].append(run(command, Path(folder, tool), pages * 10))
        medians = {
            tool: [*map(statistics.median, zip(*runs[tool][1:], strict=True))] for tool in runs
        }
        for tool, (wall, cpu, memory) in medians.items():
            ratio = wall / medians["Sybil"][0]
            print(
                f"| {pages * 10:,} | {tool} | {wall:.2f} | {ratio:.2f} | {cpu:.2f} | {memory:.0f} |"
            )


if __name__ == "__main__":
    main([int(each) for each in sys.argv[1:]] or [200, 2000])
