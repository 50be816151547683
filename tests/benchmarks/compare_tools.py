"""Run docwire, ruff, vulture, mutmut and docproof on a small library that has six dead options.

Usage: python tests/benchmarks/compare_tools.py

Each example is both a contract in the README and a test, and all of them pass. The script prints
what each tool reports, to be read beside the library.
"""

import re
import subprocess
import tempfile
from pathlib import Path

LIBRARY = """\
def scale(value, digits=2):
    return round(value, 2)


def show(value, sign=False):
    if isinstance(value, list):
        return [show(each) for each in value]
    return f"{value:+}" if sign else str(value)


def needle(thickness=1):
    return _draw(thikness=thickness)


def _draw(**style):
    return "-" * style.get("thickness", 1)


def label(text, trim=False):
    if trim:
        text.strip()
    return text


class Dial:
    def __init__(self, low=0, high=10, tint="grey"):
        self.low = low
        self.high = high
        self.tint = tint

    def clamp(self, value):
        return max(self.low, min(self.high, value))

    def copy(self):
        return Dial(low=self.low, tint=self.tint)
"""
EXAMPLES = [
    "assert gauge.scale(1.5, digits=3) == 1.5",
    "assert len(gauge.show([1, 2], sign=True)) == 2",
    "assert gauge.needle(thickness=3).startswith('-')",
    "assert 'low' in gauge.label(' low ', trim=True)",
    "assert gauge.Dial(low=2, high=5, tint='red').copy().clamp(0) == 2",
]
SETTINGS = """\
[project]
name = "gauge"
version = "1"

[tool.docwire.catalog]
symbols = ["gauge"]

[tool.mutmut]
source_paths = ["gauge"]
"""
COMMANDS = [
    "docwire audit gauge",
    "docwire status",
    "ruff check --isolated --output-format concise --select ARG,B,F,PLW gauge",
    "vulture gauge tests",
    "docproof",
    "mutmut run",
]


def lay_out(root):
    contracts = (f"```python {{.contract}}\nimport gauge\n{each}\n```\n" for each in EXAMPLES)
    tests = (f"def test_{number}():\n    {each}\n" for number, each in enumerate(EXAMPLES))
    files = {
        "gauge/__init__.py": LIBRARY,
        "README.md": "\n".join(contracts),
        "tests/test_gauge.py": "\n".join(["import gauge\n", *tests]),
        "pyproject.toml": SETTINGS,
    }
    for name, text in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    # docproof reads a project's history.
    author = ["-c", "user.name=docwire", "-c", "user.email=docwire@example.com"]
    for words in (["init"], ["add", "."], [*author, "commit", "-m", "Add gauge"]):
        subprocess.run(["git", *words], cwd=root, check=True, capture_output=True)


def run(command, root):
    program, *arguments = command.split()
    done = subprocess.run([program, *arguments], cwd=root, capture_output=True, text=True)
    return done.stdout + done.stderr


def main():
    with tempfile.TemporaryDirectory() as folder:
        lay_out(root := Path(folder))
        for command in COMMANDS:
            output = run(command, root)
            print(f"\n$ {command}")
            print(output.strip().splitlines()[-2] if "mutmut" in command else output)
        for line in run("mutmut results", root).splitlines():
            name, _, outcome = line.strip().partition(": ")
            changes = run(f"mutmut show {name}", root).splitlines()
            added = (each[1:].strip() for each in changes if re.match(r"\+[^+]", each))
            print(outcome, *added)


if __name__ == "__main__":
    main()
