"""Measure a generated library at two sizes, to show how time and memory grow.

Usage: python tests/benchmarks/bench_members.py [OPTIONS ...]

There is one small example for each five options: first as a contract, and then as a test.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

NAMES = "abcde"
SYMBOL = """\
@dataclass(frozen=True)
class S{n}:
{fields}
    def run(self):
        return self.a + self.b + self.c + self.d + self.e
"""
CONTRACT = """\
```python {{.contract}}
from lib import S{n}
assert S{n}(a=1, b=1, c=1, d=1, e=1).run() == 5
```
"""
TEST = """\
def test_s{n}():
    assert lib.S{n}(a=1, b=1, c=1, d=1, e=1).run() == 5
"""


def measure(root, options, evidence):
    symbols = range(options // len(NAMES))
    fields = "".join(f"    {name}: int = 0\n" for name in NAMES)
    classes = "\n".join(SYMBOL.format(n=n, fields=fields) for n in symbols)
    (root / "lib.py").write_text(f"from dataclasses import dataclass\n{classes}")
    (root / evidence).mkdir()
    command = [sys.executable, "-m", "docwire", "status", "--json", "--package", "lib"]
    if evidence == "tests":
        command += ["--tests", "tests"]
        tests = "".join(TEST.format(n=n) for n in symbols)
        (root / "tests/test_lib.py").write_text(f"import lib\n{tests}")
    for n in symbols if evidence == "docs" else ():
        (root / f"docs/s{n}.md").write_text(CONTRACT.format(n=n))
    with subprocess.Popen(
        command, cwd=root, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as run:
        output = run.stdout.read()
        usage = os.wait4(run.pid, 0)[2]
    if [each["status"] for each in json.loads(output)["symbols"].values()] != ["wired"] * len(
        symbols
    ):
        raise SystemExit("not every symbol was proven")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main(sizes):
    print("| Evidence | Options | Examples | CPU, s | For each option, ms | Largest process, MB |")
    for evidence in ("docs", "tests"):
        for options in sizes:
            with tempfile.TemporaryDirectory() as folder:
                seconds, memory = measure(Path(folder), options, evidence)
            cells = f"{options:,} | {options // len(NAMES)} | {seconds:.1f} | {seconds / options * 1000:.0f}"
            print(f"| {evidence} | {cells} | {memory:.0f} |")


if __name__ == "__main__":
    main([int(each) for each in sys.argv[1:]] or [100, 1000])
