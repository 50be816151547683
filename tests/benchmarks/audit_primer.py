"""Print the findings that a change to the audit adds and removes, on pinned public packages.

Usage: python tests/benchmarks/audit_primer.py [--base REF] [NAME ...]

The audit of the work tree is compared with that of a commit, as mypy_primer does for mypy.
The releases in audit_primer.txt are downloaded once, as wheels, and are only read.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = ROOT / ".tox/releases"
NOT_LIBRARIES = {"docs", "examples", "test", "tests"}


def downloaded(pin):
    """Return the folder that holds a release, without its dependencies."""
    if not (folder := CACHE / pin).exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            target = Path(scratch, pin)
            options = ["-q", "--no-deps", "--no-compile", "--only-binary=:all:", "--target", target]
            subprocess.run([sys.executable, "-m", "pip", "install", *options, pin], check=True)
            target.rename(folder)
    return folder


def packages_in(folder):
    return sorted({each.parent.name for each in folder.glob("*/__init__.py")} - NOT_LIBRARIES)


def findings(harness, folder):
    """Return the findings of one version of docwire, each as a line."""
    paths = [folder / each for each in packages_in(folder)]
    done = subprocess.run(
        [sys.executable, "-P", "-m", "docwire", "audit", "--all", "--json", *paths],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(harness)},
        capture_output=True,
        text=True,
    )
    if done.returncode > 1 or not done.stdout:
        raise SystemExit(f"{folder.name}, audited by {harness}:\n{done.stderr}")
    rows = json.loads(done.stdout)
    return {(e["lost_at"], e["confidence"], f"{e['rule']}: {e['message']}") for e in rows}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--base", default="HEAD", help="the commit to compare with (default: HEAD)")
    parser.add_argument("names", nargs="*", help="audit only these packages")
    arguments = parser.parse_args()
    lines = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines()
    pins = {line.partition("==")[0]: line for line in lines if not line.startswith("#")}
    if unknown := set(arguments.names) - pins.keys():
        parser.error(f"not in audit_primer.txt: {', '.join(sorted(unknown))}")
    counts = Counter()
    with tempfile.TemporaryDirectory() as base:
        archive = Path(base, "base.tar")
        git = ["git", "archive", "--output", archive, "--end-of-options", arguments.base, "harness"]
        subprocess.run(git, cwd=ROOT, check=True)
        subprocess.run(["tar", "-xf", archive], cwd=base, check=True)
        for name in arguments.names or pins:
            folder = downloaded(pins[name])
            old, new = (findings(Path(each, "harness"), folder) for each in (base, ROOT))
            if old != new:
                print(f"\n{pins[name]}")
            for each in sorted(old ^ new):
                print(f"{'+' if each in new else '-'} {each[0]}: ({each[1]}) {each[2]}", flush=True)
            for label, group in (("now", new), ("added", new - old), ("removed", old - new)):
                counts.update((confidence, label) for _, confidence, _ in group)
    print()
    for level in ("likely", "possible"):
        added, removed, now = (counts[level, each] for each in ("added", "removed", "now"))
        print(f"{level}: {added} added and {removed} removed, which leaves {now}")


if __name__ == "__main__":
    main()
