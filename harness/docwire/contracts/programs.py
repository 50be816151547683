"""Run a contract in another program: bash, or the command that `runners` names."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from docwire.contracts.listening import Output, Printed
from docwire.contracts.streams import MAX_KEPT_CHARACTERS
from docwire.contracts.taps import MAX_OUTPUT_BYTES
from docwire.findings import FindingError, Location
from docwire.pages.lines import Line
from docwire.pages.model import Contract

# One line, so that the script's own lines follow at a known offset.
_PRELUDE = (
    "set -eEo pipefail; __docwire_note={note}; "
    "trap '[ $BASH_SUBSHELL != 0 ] || echo $LINENO >\"$__docwire_note\"' ERR; "
    '__docwire_check() {{ [ "$1" = 0 ] || {{ echo "$2" >"$__docwire_note"; exit "$1"; }}; }}'
)
_FINISHED = 'echo end >"$__docwire_note"'
_SPARED_BY_ERREXIT = re.compile(r"&&|(^|[\s;])!\s")
_TAIL_LINES = 20
_MOST_MEGABYTES = 100


def run_shell(contract: Contract, scratch: str | None) -> Output:
    """Run with bash and return the output. The first line that fails ends it."""
    code = contract.code
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        script, note = Path(folder, "contract.sh"), Path(folder, "note")
        prelude = _PRELUDE.format(note=shlex.quote(str(note)))
        script.write_text("\n".join([prelude, *_checked(code, contract), ""]), encoding="utf-8")
        note.touch()
        status, output, errors = _run(["bash", str(script)], contract.where)
        noted = note.read_text(encoding="utf-8").strip()
    if status:
        index = int(noted) - 2 if noted.isdigit() else -1
        line = code[index] if 0 <= index < len(code) else None
        subject = f"`{line.text.strip()}`" if line else "the script"
        where = line.where if line else contract.where
        raise FindingError(where, f"{subject} exited with status {status}", detail=_tail(errors))
    if noted != "end":
        raise FindingError(contract.where, "the script exited before its last line")
    return _as_output(output, errors)


def _checked(code: Sequence[Line], contract: Contract) -> list[str]:
    """Add the checks that `set -e` leaves out: it lets `a && b` and `! a` fail unnoticed."""
    lines = [line.text for line in code]
    last = max(n for n, text in enumerate(lines) if text.strip() and text.lstrip()[0] != "#")
    lines.append("")
    suspect, prefixes = None, {}
    for index, text in enumerate(lines[:-1]):
        if suspect is None and _SPARED_BY_ERREXIT.search(text):
            suspect = index
        if suspect is not None and _is_complete(lines[: index + 1], contract.where):
            prefixes[index + 1] = f"__docwire_check $? {suspect + 2}; "
            suspect = None
    ending = last if re.match(r"(exit|exec)\b", lines[last]) else len(lines) - 1
    prefixes[ending] = f"{prefixes.get(ending, '')}{_FINISHED}; "
    return [prefixes.get(index, "") + text for index, text in enumerate(lines)]


def _is_complete(lines: list[str], where: Location) -> bool:
    """Whether bash could stop reading here. An open here-document only makes it warn."""
    if lines[-1].endswith("\\"):
        return False
    status, _, errors = _run(["bash", "-n", "-c", "\n".join(lines)], where, echo=False)
    return not status and not errors


def run_command(contract: Contract, command: str, scratch: str | None) -> Output:
    """Write the code to a file, run `command` on it and return the output."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        file = Path(folder, _file_name(contract))
        file.write_text("".join(f"{line.text}\n" for line in contract.code), encoding="utf-8")
        words = [word.replace("{file}", str(file)) for word in shlex.split(command)]
        status, output, errors = _run(words, contract.where)
    if status:
        cause = f"`{command}` exited with status {status}"
        raise FindingError(contract.where, cause, detail=_tail(errors))
    return _as_output(output, errors)


def _as_output(output: str, errors: str) -> Output:
    lines = [Printed(text) for text in output[:MAX_OUTPUT_BYTES].splitlines()]
    return Output(lines, errors.splitlines(), is_cut=len(output) > MAX_OUTPUT_BYTES)


def _file_name(contract: Contract) -> str:
    """Name the file as a compiler expects: like the mirrored file, or by the language's suffix."""
    from pygments.lexers import get_all_lexers

    if contract.code[0].path != contract.where.path:
        return Path(contract.code[0].path).name
    patterns = (
        pattern
        for _, aliases, filenames, _ in get_all_lexers(plugins=False)
        for pattern in filenames
        if contract.language in aliases and re.fullmatch(r"\*\.\w+", pattern)
    )
    suffix = re.sub(r"\W", "", contract.language)
    return next(patterns, f"*.{suffix}").replace("*", "contract")


def _run(words: list[str], where: Location, *, echo: bool = True) -> tuple[int, str, str]:
    # `python` and the project's scripts are those of the environment that runs us.
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)])
    # Files, not pipes: a background job would hold a pipe open and make us wait for it.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        try:
            process = subprocess.Popen(
                words,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env=os.environ | {"PATH": path},
            )
        except OSError as error:
            raise FindingError(where, f"cannot run `{words[0]}`: {error.strerror}") from None
        try:
            status = _wait(process, (stdout, stderr), where)
        finally:
            process.kill()
            process.wait()
        stdout.seek(0)
        stderr.seek(max(_size(stderr) - MAX_KEPT_CHARACTERS, 0))
        output, errors = (
            file.read(MAX_KEPT_CHARACTERS).decode(errors="replace") for file in (stdout, stderr)
        )
    if echo:
        sys.stdout.write(output)
    return status, output, errors


def _wait(process: "subprocess.Popen[bytes]", files: Sequence[IO[bytes]], where: Location) -> int:
    """Return a program's exit status. A program that prints without end would fill the disk."""
    while sum(map(_size, files)) <= _MOST_MEGABYTES * 1_000_000:
        with suppress(subprocess.TimeoutExpired):
            return process.wait(0.05)
    cause = f"the contract printed more than {_MOST_MEGABYTES} MB, and was stopped"
    raise FindingError(where, cause, "print less")


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _tail(errors: str) -> str:
    return "\n".join(f"    {line}" for line in errors.splitlines()[-_TAIL_LINES:])
