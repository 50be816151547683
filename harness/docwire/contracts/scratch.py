"""The temporary folder of a run. Neither it nor any process outlives the run, however that ends."""

import os
import secrets
import shutil
import stat
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from docwire.contracts import processes
from docwire.findings import UsageError

# Its input ends when the process that started it has died, even of SIGKILL.
_REAPER = f"""\
import sys
sys.stdin.read()
sys.path[:] = sys.argv[3:]
from {__name__} import clean_up
clean_up(*sys.argv[1:3])
"""


@contextmanager
def scratch_folder() -> Iterator[str]:
    """Make a folder, and mark the processes that start from now on. Remove both at the end."""
    try:
        folder = os.path.realpath(tempfile.mkdtemp(prefix="docwire-"))
    except OSError as error:
        raise UsageError(f"a temporary folder cannot be made: {error}; set TMPDIR") from None
    token, environment = secrets.token_hex(), os.environ.copy()
    with subprocess.Popen(
        [sys.executable, "-I", "-S", "-B", "-c", _REAPER, folder, token, *sys.path],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as reaper:
        os.environ[processes.RUN_VARIABLE] = token
        try:
            yield folder
        finally:
            os.environ.clear()
            os.environ.update(environment)
            clean_up(folder, token)
            reaper.kill()


def clean_up(folder: str, token: str) -> None:
    """End the processes of a run, and then remove its folder."""
    processes.end_run(token)
    remove_tree(folder)


def remove_tree(folder: str) -> None:
    """Remove a folder, even if an example has made parts of it read-only. Follow no link."""
    shutil.rmtree(folder, ignore_errors=True)
    if os.path.isdir(folder) and not os.path.islink(folder):
        _unlock(folder)
        for parent, names, _ in os.walk(folder):
            for name in names:
                _unlock(os.path.join(parent, name))
        shutil.rmtree(folder, ignore_errors=True)


def _unlock(folder: str) -> None:
    if not os.path.islink(folder):
        with suppress(OSError):
            os.chmod(folder, stat.S_IRWXU)
