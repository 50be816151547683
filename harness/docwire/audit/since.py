"""Keep only the findings that are new since a commit. Git is only read, never written."""

import os
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from docwire.analysis import SOURCE_SUFFIXES
from docwire.audit.model import Alarm
from docwire.audit.packages import Selection
from docwire.audit.run import Audit
from docwire.findings import UsageError

_HOOK_VARIABLES = {"GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"}
"""Git sets these for a hook, where they hold only in the folder in which the hook starts."""

_IDENTITIES: tuple[Callable[[Alarm], object], ...] = (
    lambda each: (each.rule, each.member, each.symbol, each.lost_in, each.fix, _code(each)),
    lambda each: (each.rule, each.member, each.lost_in, each.fix, _code(each)),
    lambda each: (each.rule, each.member, each.lost_in, each.fix),
    lambda each: (each.rule, each.member, _code(each).replace(each.lost_in.rpartition(".")[2], "")),
)
"""What a finding keeps when its code stays, moves, is edited, or is renamed."""


class Baseline:
    """The commit that the packages are compared with."""

    def __init__(self, ref: str, selection: Selection) -> None:
        """Find the commit for each package, so that a bad ref is refused before any work."""
        self._selection = selection
        self._commits = {name: _commit(ref, root) for name, root in selection.roots.items()}

    def new_findings(self, audit: Audit, findings: list[Alarm]) -> list[Alarm]:
        """Return those of an audit's findings that the same audit of the commit does not make."""
        if not findings:
            return []
        with tempfile.TemporaryDirectory(prefix="docwire-since-") as folder:
            roots = {}
            for name, (repository, commit) in self._commits.items():
                root = self._selection.roots[name]
                roots[name] = Path(folder, root.name)
                if commit:
                    _copy(repository, commit, root, roots[name])
            roots = {name: root for name, root in roots.items() if root.exists()}
            selection = self._selection._replace(roots=roots)
            old = Audit(selection, Path(folder), audit.exemptions, audit.rules, like=audit)
            return _unmatched(findings, old.report().alarms)


def _unmatched(new: list[Alarm], old: list[Alarm]) -> list[Alarm]:
    """Pair each old finding with at most one new one, the closest matches first."""
    for identity in _IDENTITIES:
        waiting = defaultdict(list)
        for each in old:
            waiting[identity(each)].append(each)
        new = [
            each for each in new if not (waiting[identity(each)] and waiting[identity(each)].pop())
        ]
        old = [each for group in waiting.values() for each in group]
    return new


def _code(finding: Alarm) -> str:
    return "".join(finding.excerpt.text.split())


def _commit(ref: str, root: Path) -> tuple[Path, str]:
    """Return a package's repository, and the commit at which its history left a ref."""
    top = _git(root if root.is_dir() else root.parent, "rev-parse", "--show-toplevel")
    if top.returncode:
        reason = os.fsdecode(top.stderr).strip().splitlines()[0]
        raise UsageError(f"--since needs git history, but git cannot read {root}: {reason}")
    repository = Path(os.fsdecode(top.stdout.rstrip(b"\r\n")))
    found = _git(repository, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    if not found.returncode:
        commit = found.stdout.decode().strip()
        # What the ref has gained since then is no part of this change.
        base = _git(repository, "merge-base", commit, "HEAD").stdout.decode().strip()
        return repository, base or commit
    if ref == "HEAD":  # Before the first commit, everything is new.
        return repository, ""
    if _git(repository, "rev-parse", "--is-shallow-repository").stdout.strip() == b"true":
        raise UsageError(
            f"--since: `{ref}` is not in this shallow clone; run `git fetch --unshallow`, "
            "or give actions/checkout `fetch-depth: 0`"
        )
    raise UsageError(f"--since: `{ref}` is not a commit in {repository}")


def _copy(repository: Path, commit: str, root: Path, target: Path) -> None:
    """Write a package's source, as it was in a commit, to a new place."""
    blobs = {}
    for entry in _output(repository, "ls-tree", "-r", "-z", commit).split(b"\0")[:-1]:
        details, _, name = entry.partition(b"\t")
        path = PurePosixPath(os.fsdecode(name))
        if details.startswith(b"100") and path.suffix in SOURCE_SUFFIXES and ".." not in path.parts:
            blobs[path] = details.split()[2]
    source = _former_place(
        PurePosixPath(root.resolve().relative_to(repository.resolve())), list(blobs)
    )
    blobs = {path: blob for path, blob in blobs.items() if path.is_relative_to(source)}
    data = _output(
        repository, "cat-file", "--batch", given=b"".join(e + b"\n" for e in blobs.values())
    )
    at = 0
    for path in blobs:
        start = data.index(b"\n", at) + 1
        size = int(data[at:start].split()[2])
        file = target / path.relative_to(source)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data[start : start + size])
        at = start + size + 1


def _former_place(place: PurePosixPath, files: list[PurePosixPath]) -> PurePosixPath:
    """Return where a package was: in the same place or, if it has moved, under the same name."""
    if any(each.is_relative_to(place) for each in files):
        return place
    namesakes = (one for each in files for one in (each, *each.parents) if one.name == place.name)
    return min(namesakes, key=lambda each: len(each.parts), default=place)


def _output(repository: Path, *words: str, given: bytes = b"") -> bytes:
    done = _git(repository, *words, given=given)
    if done.returncode:
        raise UsageError(f"--since: `git {words[0]}` failed: {os.fsdecode(done.stderr).strip()}")
    return done.stdout


def _git(folder: Path, *words: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    environment = {name: os.environ[name] for name in os.environ.keys() - _HOOK_VARIABLES}
    try:
        return subprocess.run(
            ["git", *words], cwd=folder, env=environment, input=given, capture_output=True
        )
    except FileNotFoundError:
        raise UsageError("--since needs `git`, which is not on the PATH") from None
