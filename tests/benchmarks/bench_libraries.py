"""Measure released libraries with their own tests, beside a plain run of those tests.

Usage: python tests/benchmarks/bench_libraries.py [--mutmut] [NAME ...]

It downloads each release from PyPI. With `--mutmut`, mutmut runs on the same library and tests.
"""

import json
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

RELEASES = {
    "cachetools": ["cachetools==8.0.5"],
    "marshmallow": ["marshmallow==4.4.0", "simplejson", "tzdata"],
    "click": ["click==8.5.1"],
    "yamllint": ["yamllint==1.38.0"],
}


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(root, *words, path=""):
    """Run a module, and return the CPU time of all its processes, and its output."""
    began = cpu_seconds()
    environment = dict(os.environ, PYTHONPATH=str(path), PYTHONDONTWRITEBYTECODE="")
    command = [sys.executable, "-m", *map(str, words)]
    done = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        raise SystemExit(done.stdout + done.stderr)
    return cpu_seconds() - began, done.stdout


def unpacked(folder, name):
    """Return the folder of a release's source, and the one that it is installed in."""
    release, installed = RELEASES[name][0], folder / "installed"
    timed(folder, "pip", "install", "--no-deps", "--target", installed, *RELEASES[name])
    timed(folder, "pip", "download", "--no-deps", "--no-binary", name, release)
    shutil.unpack_archive(next(folder.glob("*.tar.gz")), folder / "source")
    source = next((folder / "source").iterdir())
    shutil.rmtree(source / "docs", ignore_errors=True)
    return source, installed


def mutmut(source, name):
    with (source / "pyproject.toml").open("a") as settings:
        settings.write(f'\n[tool.mutmut]\nsource_paths = ["src/{name}"]\n')
    seconds, _ = timed(source, "mutmut", "run")
    _, results = timed(source, "mutmut", "results", "--all", "true")
    return seconds, Counter(re.findall(r"(?m): ([a-z ]+)$", results))


def main(words):
    print("| Library | Its tests, CPU s | Tool | CPU, s | Against its tests | Found |")
    for name in [word for word in words if word in RELEASES] or RELEASES:
        with tempfile.TemporaryDirectory() as folder:
            source, path = unpacked(Path(folder), name)
            timed(source, "pytest", "tests", path=path)  # This fills the bytecode caches.
            suite, _ = timed(source, "pytest", "tests", path=path)
            status = ["docwire", "status", "--package", name, "--tests", "tests", "--json"]
            seconds, output = timed(source, *status, path=path)
            symbols = json.loads(output)["symbols"].values()
            details = Counter(x["detail"] for each in symbols for x in each["members"].values())
            rows = {"docwire": (seconds, details)}
            if "--mutmut" in words:
                rows["mutmut"] = mutmut(source, name)
        for tool, (seconds, found) in rows.items():
            print(
                f"| {name} | {suite:.1f} | {tool} | {seconds:.1f} | {seconds / suite:.1f} | {dict(found)} |"
            )


if __name__ == "__main__":
    main(sys.argv[1:])
