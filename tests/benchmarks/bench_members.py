"""Time the measurement of a generated library, with one small contract for each five members.

Usage: python tests/benchmarks/bench_members.py [MEMBERS ...]
"""

import json
import subprocess
import sys
import tempfile
import time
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


def measure(root, members):
    symbols = range(members // len(NAMES))
    fields = "".join(f"    {name}: int = 0\n" for name in NAMES)
    classes = "\n".join(SYMBOL.format(n=n, fields=fields) for n in symbols)
    (root / "lib.py").write_text(f"from dataclasses import dataclass\n{classes}")
    (root / "pyproject.toml").write_text('[tool.docwire.catalog]\nsymbols = ["lib"]\n')
    (root / "docs").mkdir()
    for n in symbols:
        (root / f"docs/s{n}.md").write_text(CONTRACT.format(n=n))
    began = time.perf_counter()
    command = [sys.executable, "-m", "docwire", "status", "--json", "-j", "1"]
    done = subprocess.run(command, cwd=root, capture_output=True, check=True)
    seconds = time.perf_counter() - began
    statuses = [each["status"] for each in json.loads(done.stdout)["symbols"].values()]
    if statuses != ["wired"] * len(symbols):
        raise SystemExit("not every symbol was proven")
    # One recording for each contract, and three runs for each proof.
    return seconds, len(symbols) + 3 * members


def main(sizes):
    print("| Members | Reruns | Wall on one worker, s | For each rerun, ms |")
    for members in sizes:
        with tempfile.TemporaryDirectory() as folder:
            seconds, reruns = measure(Path(folder), members)
        print(f"| {members:,} | {reruns:,} | {seconds:.1f} | {seconds / reruns * 1000:.1f} |")


if __name__ == "__main__":
    main([int(each) for each in sys.argv[1:]] or [200, 2000])
