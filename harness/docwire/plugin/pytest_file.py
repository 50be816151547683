"""Give pytest its settings when pyproject.toml begins with a byte order mark, which it refuses."""

import codecs
import shlex
import tomllib
from pathlib import Path

from docwire.project.settings import PYPROJECT

_PREFERRED = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
_SECTIONS = {"tox.ini": b"[pytest]", "setup.cfg": b"[tool:pytest]"}


def settings_arguments(root: Path, scratch: str) -> list[str]:
    """Return the arguments that name the file pytest would have chosen, or a copy with no mark."""
    file = root / PYPROJECT
    if not file.is_file() or not (content := file.read_bytes()).startswith(codecs.BOM_UTF8):
        return []
    table = tomllib.loads(content.decode("utf-8-sig")).get("tool", {}).get("pytest", {})
    others = [root / name for name in _PREFERRED if (root / name).is_file()]
    for name, section in () if table else _SECTIONS.items():
        if (root / name).is_file() and section in (root / name).read_bytes():
            others.append(root / name)
    if others:
        return ["-c", str(others[0])]
    copy = Path(scratch, PYPROJECT)
    copy.write_bytes(content.removeprefix(codecs.BOM_UTF8))
    # These two are otherwise relative to the folder of the settings file.
    written = table.get("ini_options", table).get("pythonpath", [])
    paths = shlex.split(written) if isinstance(written, str) else written
    pythonpath = shlex.join(str(root / path) for path in paths)
    return ["-c", str(copy), f"--confcutdir={root}", "-o", f"pythonpath={pythonpath}"]
