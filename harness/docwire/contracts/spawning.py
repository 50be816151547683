"""Let a process that `multiprocessing` spawns find the functions of a contract.

Such a process runs its parent's main script again, and a contract's `__file__` is a Markdown page.
So the child is given a script that replays the group's code.
"""

import __future__

import ast
import os
import tempfile
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from multiprocessing import spawn
from typing import Any

_SCRIPT = "from docwire.contracts.spawning import replay\nreplay(globals(), {blocks!r})\n"


class SpawnSupport:
    """Active for one group, from its creation until `close`."""

    def __init__(self, blocks: Callable[[], list[tuple[str, str]]], scratch: str | None) -> None:
        """`blocks` returns the file name and the code of each block that has begun so far."""
        self._blocks = blocks
        self._scratch = scratch
        self._scripts: dict[str, str] = {}
        self._original = spawn.get_preparation_data
        spawn.get_preparation_data = self._preparation_data

    def close(self) -> None:
        """Restore `multiprocessing`, and remove the scripts."""
        spawn.get_preparation_data = self._original
        for path in self._scripts.values():
            with suppress(OSError):
                os.remove(path)

    def _preparation_data(self, name: str) -> dict[str, Any]:
        data = self._original(name)
        script = _SCRIPT.format(blocks=self._blocks())
        if script not in self._scripts:
            descriptor, self._scripts[script] = tempfile.mkstemp(".py", "contract-", self._scratch)
            with open(descriptor, "w", encoding="utf-8") as file:
                file.write(script)
        return data | {"init_main_from_path": self._scripts[script]}


def replay(namespace: dict[str, Any], blocks: list[tuple[str, str]]) -> None:
    """In the child, run the group's blocks. The earlier ones are wanted only for their names."""
    for filename, text in blocks[:-1]:  # An earlier block may be meant to raise.
        with suppress(SyntaxError), open(os.devnull, "w") as nowhere, redirect_stdout(nowhere):
            _run(namespace, filename, text, ignored=Exception)
    for filename, text in blocks[-1:]:  # The child has no fixtures, so their names are undefined.
        _run(namespace, filename, text, ignored=NameError)


def _run(namespace: dict[str, Any], filename: str, text: str, ignored: type[Exception]) -> None:
    """Run a block statement by statement, so that an ignored error loses no later definition."""
    namespace["__file__"] = filename
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    for statement in ast.parse(text, filename).body:
        code = compile(ast.Module([statement], []), filename, "exec", flags, dont_inherit=True)
        flags |= code.co_flags & __future__.annotations.compiler_flag
        with suppress(ignored):
            if coroutine := eval(code, namespace):
                import asyncio

                asyncio.run(coroutine)
